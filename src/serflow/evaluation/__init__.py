"""From the records of fits to numbers. Only `interpretation` and `transfer` run a model."""
