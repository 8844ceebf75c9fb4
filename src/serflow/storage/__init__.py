"""The stored formats: CSV tables, specs and their digests, fit records and model bundles."""

from serflow.storage.tables import read_csv, to_csv, write_csv

__all__ = ["read_csv", "to_csv", "write_csv"]
