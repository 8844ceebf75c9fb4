"""The state of an unfinished fit: a lock that its job holds, and the cause of its last failure."""

import fcntl
import shutil
from contextlib import ExitStack
from typing import Literal

from serflow.pipeline import layout
from serflow.storage.atomic import is_locked
from serflow.storage.specs import FitSpec


class FitLock:
    """The directory of one spec's checkpoints. Only one job at a time trains that spec."""

    def __init__(self, spec: FitSpec) -> None:
        self.directory = layout.CHECKPOINT_DIRECTORY / spec.compute_digest()
        self._lock_path, self._error_path = self.directory / ".lock", self.directory / ".error"

    def acquire_lock(self, stack: ExitStack) -> None:
        """Wait for any other job that trains this spec, and hold the lock until `stack` closes."""
        self.directory.mkdir(parents=True, exist_ok=True)
        fcntl.flock(stack.enter_context(self._lock_path.open("a")), fcntl.LOCK_EX)
        self._error_path.unlink(missing_ok=True)

    @property
    def has_started(self) -> bool:
        return self._lock_path.exists() and self._lock_path.stat().st_size > 0

    def mark_started(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        self._lock_path.write_text("started")

    def record_failure(self, message: str) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        self._error_path.write_text(message, encoding="utf-8")

    def get_state(self) -> tuple[Literal["running", "failed", "remaining"], str]:
        """Return the state, and the cause if it is "failed"."""
        if self._error_path.exists():
            return "failed", self._error_path.read_text(encoding="utf-8")
        return ("running" if self.has_started and is_locked(self._lock_path) else "remaining"), ""

    def remove_directory(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
