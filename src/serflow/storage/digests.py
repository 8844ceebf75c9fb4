"""Digests: the first 16 hexadecimal digits of a SHA-256 hash."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from serflow.user_code import find_local_imports


def to_canonical_json(value: Any) -> str:
    """Return JSON in which equal values are equal strings."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def compute_digest(value: Any) -> str:
    """Return the digest of bytes, or of a value that JSON can represent."""
    content = value if isinstance(value, bytes) else to_canonical_json(value).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def compute_table_digest(table: pd.DataFrame, columns: Iterable[str]) -> str:
    return compute_digest([table[column].tolist() for column in columns])


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def compute_module_digest(path: Path) -> str:
    """Return the digest of a user's Python file and of the modules beside it that it imports."""
    imported_paths = find_local_imports(path)
    return compute_digest([*map(compute_file_digest, [path, *imported_paths])])


def compute_directory_digest(directory: Path) -> str:
    """Return the digest of the files directly in `directory`."""
    paths = (path for path in directory.iterdir() if path.is_file())
    return compute_digest({path.name: compute_file_digest(path) for path in paths})
