"""Publish a group's progress and failures, for the progress display, the log and `status`."""

import logging
import traceback

from serflow.pipeline.jobs.context import JobContext, format_exception
from serflow.pipeline.jobs.fit_tasks import PendingFit
from serflow.training.progress import FitProgress
from serflow.training.timing import Interval

logger = logging.getLogger(__name__)


class GroupTracker:
    """`fit_count` includes the fits that an earlier attempt finished."""

    def __init__(self, job: JobContext, fits: list[PendingFit], fit_count: int) -> None:
        self.fits_by_name, self.errors = {fit.name: fit for fit in fits}, list[str]()
        self._job, self._fit_count, self._finished_count = job, fit_count, fit_count - len(fits)
        self._fractions: dict[str, float] = {}  # of the fits whose final training has started
        self._search_weight = self._search_fraction = 0.0
        self._progress_interval, self._log_interval = Interval(1), Interval(30)

    def report_search(self, inner_fit_count: int, completed_fraction: float) -> None:
        self._search_weight = inner_fit_count / (inner_fit_count + 1)
        self._search_fraction = completed_fraction
        self._write_progress()

    def report_training(self, fits: list[FitProgress]) -> None:
        for fit in fits:
            if fit.task.name not in self._fractions:
                self.fits_by_name[fit.task.name].lock.mark_started()
            self._fractions[fit.task.name] = fit.completed_fraction
        if self._progress_interval.is_due():
            self._write_progress()
        if self._log_interval.is_due():
            for name, curve in ((fit.task.name, fit.history.curve) for fit in fits):
                if curve:
                    logger.info(
                        "%s: epoch %d, loss %.3f", name, len(curve), curve[-1]["train_loss"]
                    )

    def report_success(self, fit: PendingFit) -> None:
        fit.lock.remove_directory()
        self._finished_count += 1
        self._fractions[fit.name] = 1
        self._write_progress()
        logger.info("%s: finished", fit.name)

    def report_failure(self, fit: PendingFit, error: Exception) -> None:
        traceback.print_exception(error)
        message = f"{fit.name}: {format_exception(error).removeprefix(f'{fit.name}: ')}"
        fit.lock.record_failure(message)
        self.errors.append(message)

    def _write_progress(self) -> None:
        pending_count, weight = len(self.fits_by_name), self._search_weight
        searched = weight * self._search_fraction * pending_count
        trained = (1 - weight) * sum(self._fractions.values())
        completed = self._fit_count - pending_count + searched + trained
        self._job.write_progress(self._finished_count, completed / self._fit_count)
