"""The epoch logic of one fit, whether it trains alone or in a stack.

A fit can stop after any step and resume to exactly the same result.
"""

import json
import logging
import math
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np

from serflow.config.model import TrainingConfig
from serflow.errors import UserError
from serflow.storage.atomic import write_atomically
from serflow.training.monitor import compute_loss_and_accuracy
from serflow.training.task import FitResult, FitTask, InputStatistics, Partition

logger = logging.getLogger(__name__)


class DivergenceError(UserError):
    """The loss is NaN or infinite."""


class Batch(NamedTuple):
    clips: Partition
    learning_rate_multiplier: float
    seed: list[int]
    """For its augmentation."""


@dataclass
class History:
    curve: list[dict[str, float]] = field(default_factory=list)
    steps: list[list[float]] = field(default_factory=list)
    """Of the current epoch: each step's clip count, loss and accuracy."""
    selected_epoch: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    resume_count: int = 0


class FitProgress:
    """Schedules the batches of one task, scores its epochs, and selects one of them."""

    def __init__(self, task: FitTask, config: TrainingConfig, statistics: InputStatistics) -> None:
        self.task, self.statistics, self._config = task, statistics, config
        self.history = History()
        self.batch_count = math.ceil(len(task.train.rows) / config.batch_size)
        self.evaluation_parts = [
            part.rows for part in (task.validation, task.monitor) if part is not None
        ]

    @property
    def is_finished(self) -> bool:
        epoch_count, patience = len(self.history.curve), self._config.patience
        stops_early = bool(patience and epoch_count - self.history.selected_epoch >= patience)
        return stops_early or epoch_count == self._config.epochs

    @property
    def completed_fraction(self) -> float:
        epoch_count = len(self.history.curve) + len(self.history.steps) / self.batch_count
        return 1 if self.is_finished else epoch_count / self._config.epochs

    def list_batches(self) -> Iterator[Batch]:
        """Yield the remaining batches of the current epoch."""
        config, task, epoch = self._config, self.task, len(self.history.curve) + 1
        order = np.random.default_rng([*task.seed, epoch]).permutation(len(task.train.rows))
        for index in range(len(self.history.steps), self.batch_count):
            clips = task.train.select_clips(order[index * config.batch_size :][: config.batch_size])
            fraction = (epoch - 1 + (index + 1) / self.batch_count) / config.epochs
            multiplier = compute_learning_rate_multiplier(config, fraction)
            yield Batch(clips, multiplier, [*task.seed, epoch, index + 1])

    def record_step(self, batch: Batch, loss: float, accuracy: float) -> None:
        self._require_finite(loss)
        self.history.steps.append([len(batch.clips.rows), loss, accuracy])

    def add_time(self, seconds: float, cpu_seconds: float) -> None:
        self.history.seconds += seconds
        self.history.cpu_seconds += cpu_seconds

    def finish_epoch(self, probabilities: list[np.ndarray]) -> bool:
        """Record the predictions of `evaluation_parts`. Return whether this epoch is selected."""
        history, task = self.history, self.task
        self._require_finite(sum(float(part.sum()) for part in probabilities))
        clip_counts, *scores = np.transpose(history.steps)
        loss, accuracy = np.average(scores, axis=1, weights=clip_counts).tolist()
        row = {"epoch": len(history.curve) + 1, "train_loss": loss, "train_accuracy": accuracy}
        is_selected = True
        if task.validation:
            loss, accuracy = compute_loss_and_accuracy(probabilities[0], task.validation.labels)
            row |= {"validation_loss": loss, "validation_accuracy": accuracy}
            is_selected = all(accuracy > other["validation_accuracy"] for other in history.curve)
        if task.monitor:
            task.monitor.observe_epoch(probabilities[-1], is_selected)
        history.steps.clear()
        history.curve.append(row)
        if is_selected:
            history.selected_epoch = len(history.curve)
        return is_selected

    def build_result(
        self, weights: list[np.ndarray], parameter_count: int, stack_size: int = 1
    ) -> FitResult:
        history = self.history
        return FitResult(
            weights,
            self.statistics,
            parameter_count,
            history.seconds,
            history.cpu_seconds,
            history.curve,
            history.selected_epoch,
            history.resume_count,
            stack_size,
        )

    def save_checkpoint(self, state_arrays: list[np.ndarray]) -> None:
        if not (path := self.task.checkpoint_path):
            return
        monitor_state = self.task.monitor.get_state() if self.task.monitor else []
        arrays = {f"monitor_{index}": array for index, array in enumerate(monitor_state)}
        arrays["history"] = np.array(json.dumps(asdict(self.history)).encode())
        with write_atomically(path) as partial_path:
            np.savez(partial_path, *state_arrays, allow_pickle=False, **arrays)

    def load_checkpoint(self) -> list[np.ndarray] | None:
        """Restore the history, and return the saved state. A damaged checkpoint is ignored."""
        if not (path := self.task.checkpoint_path):
            return None
        try:
            with np.load(path) as file:
                arrays = dict(file)
            self.history = History(**json.loads(arrays["history"].item()))
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        if self.task.monitor:
            self.task.monitor.set_state([arrays[key] for key in arrays if "monitor" in key])
        self.history.resume_count += 1
        logger.info("%s: resuming in epoch %d", self.task.name, len(self.history.curve) + 1)
        return [arrays[key] for key in arrays if key.startswith("arr_")]

    def _require_finite(self, value: float) -> None:
        if not math.isfinite(value):
            raise DivergenceError(
                f"{self.task.name}: the loss is {value} in epoch {len(self.history.curve) + 1}; "
                f"try a learning_rate below {self._config.learning_rate:g}"
            )


def compute_learning_rate_multiplier(config: TrainingConfig, completed_fraction: float) -> float:
    if config.schedule == "constant":
        return 1
    return min(10 * completed_fraction, 1) * (1 + math.cos(math.pi * completed_fraction)) / 2
