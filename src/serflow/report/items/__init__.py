"""The report items that an experiment can list under `show`."""
