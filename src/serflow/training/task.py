"""The input and the output of one fit."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from serflow.training.monitor import Monitor


class Partition(NamedTuple):
    rows: np.ndarray
    """Indices into the corpus's features."""
    labels: np.ndarray
    """The class index of each row."""

    def select_clips(self, indices: np.ndarray) -> "Partition":
        return Partition(self.rows[indices], self.labels[indices])


class InputStatistics(NamedTuple):
    """Of the training partition. The estimator's input is (features - mean) / scale."""

    mean: np.ndarray
    scale: np.ndarray
    class_weights: np.ndarray


@dataclass
class FitTask:
    """One model to train.

    Attributes
    ----------
    name
        For log and error messages.
    seed
        Determines the initial weights, the order of the batches and the augmentation.
    validation
        Selects the epoch, if the model has `selection: validation`.
    monitor
        Gets the predictions for its rows after each epoch.
    checkpoint_path
        The file in which training is saved, and from which it resumes.
    outer_train
        In a search, the outer fold's training partition, which sets the input statistics.
    """

    name: str
    seed: list[int]
    train: Partition
    validation: Partition | None = None
    monitor: Monitor | None = None
    checkpoint_path: Path | None = None
    outer_train: Partition | None = None

    @property
    def integer_seed(self) -> int:
        return int(np.random.SeedSequence(self.seed).generate_state(1)[0] >> 1)


@dataclass
class FitResult:
    """A trained model. `weights` and `statistics` define it; the other fields are provenance."""

    weights: list[np.ndarray]
    statistics: InputStatistics
    parameter_count: int
    seconds: float
    cpu_seconds: float
    curve: list[dict[str, float]] = field(default_factory=list)
    epoch: int | None = None
    resume_count: int | None = None
    stack_size: int = 1
    calibrated_on: str = ""


def compute_input_statistics(
    features: np.ndarray, partition: Partition, standardize: bool, balance_classes: bool
) -> InputStatistics:
    """Return the mean and scale per coefficient, and the weight per class."""
    counts = np.bincount(partition.labels)
    weights = counts.sum() / (len(counts) * counts) if balance_classes else np.ones(len(counts))
    if not standardize:
        return InputStatistics(np.zeros(1, np.float32), np.ones(1, np.float32), weights)
    # In chunks, to avoid a float64 copy of the corpus.
    chunks = np.array_split(partition.rows, 1 + len(partition.rows) * features[0].size // 10**6)
    chunks = [rows for rows in chunks if len(rows)]
    frame_count = len(partition.rows) * features.shape[1]
    mean = sum(features[rows].sum(axis=(0, 1), dtype=float) for rows in chunks) / frame_count
    variance = sum(((features[rows] - mean) ** 2).sum(axis=(0, 1)) for rows in chunks) / frame_count
    scale = np.where(variance > 0, np.sqrt(variance), 1)
    return InputStatistics(np.asarray(mean, np.float32), scale.astype(np.float32), weights)
