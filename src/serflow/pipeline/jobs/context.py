"""What a job knows about itself."""

from pathlib import Path
from typing import NamedTuple

from serflow.errors import UserError
from serflow.pipeline.job_specs import JobProgress


class JobContext(NamedTuple):
    path: Path
    thread_count: int

    def write_progress(self, finished_count: int, completed_fraction: float) -> None:
        progress = JobProgress(finished_count=finished_count, completed_fraction=completed_fraction)
        temporary_path = self.path.with_suffix(".tmp")
        temporary_path.write_text(progress.model_dump_json())
        temporary_path.replace(self.path.with_suffix(".progress"))


def format_exception(error: Exception) -> str:
    """Return the cause for the terminal. The log has the traceback."""
    if isinstance(error, UserError | OSError):
        return str(error)
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
