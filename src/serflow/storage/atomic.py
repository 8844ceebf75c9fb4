"""Write a file completely or not at all."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and rename it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f".{secrets.token_hex(4)}.partial.{path.name}")
    try:
        with partial_path.open("w+b") as file:
            fcntl.flock(file, fcntl.LOCK_SH)  # tells `remove_partial_files` that it is in use
            yield partial_path
            os.fsync(file.fileno())
            partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as partial_path:
        partial_path.write_text(text, encoding="utf-8")


def is_locked(path: Path) -> bool:
    """Return whether a running process holds a lock on `path`."""
    with suppress(FileNotFoundError), path.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def remove_partial_files(directory: Path) -> None:
    """Remove the temporary files that killed processes have left under `directory`."""
    for parent, _, names in os.walk(directory):
        for path in (Path(parent, name) for name in names if name.startswith(".")):
            if path.match(".*.partial.*") and not is_locked(path):
                path.unlink(missing_ok=True)
