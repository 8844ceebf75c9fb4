"""From audio to the arrays that estimators take, stored in HDF5."""
