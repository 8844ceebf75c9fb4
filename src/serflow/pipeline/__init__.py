"""Planning, jobs and the layout of results/. Only this package knows those paths."""
