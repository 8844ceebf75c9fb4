"""The interface of a protocol's implementation."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field

from serflow.config.corpus import SplitterConfig
from serflow.corpora.corpus import Corpus
from serflow.errors import UserError

ConfigT = TypeVar("ConfigT", bound=SplitterConfig)
FoldCount = Annotated[int, Field(ge=2)]
MAX_ASSIGNMENT_COUNT = 50_000_000  # folds × clips, at 40 bytes each

# `reserve` is training data that a model gives up only if it needs a validation partition.
PARTITION_NAMES = np.array(["excluded", "train", "reserve", "validation", "test"], dtype="U10")
EXCLUDED, TRAIN, RESERVE, VALIDATION, TEST = np.arange(len(PARTITION_NAMES), dtype=np.int8)


class Splitter(ABC, Generic[ConfigT]):
    """Assigns the clips of a corpus to partitions, once per fold.

    `split_corpus` then excludes the training copies of held-out clips, draws the reserve, and
    checks that every fold trains on every class.
    """

    config_type: ClassVar[type[SplitterConfig]] = SplitterConfig

    def __init__(self, config: ConfigT) -> None:
        self.config = config

    @abstractmethod
    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        """Return the folds.

        Parameters
        ----------
        corpus
            The clips to assign.
        rng
            The only source of randomness.

        Returns
        -------
        np.ndarray of int8, shape (fold_count, clip_count)
            `TRAIN`, `VALIDATION`, `TEST` or `EXCLUDED`, in the order of `corpus.index`.
        """

    @abstractmethod
    def format_description(self) -> str:
        """Return the protocol for the methods text: a clause without a final period."""

    @property
    def resampling_column(self) -> str:
        """The index column whose values are the independent units of a confidence interval."""
        return "id"

    @property
    def separates_speakers(self) -> bool:
        """Whether no speaker can be in both the training and the test partition."""
        return self.resampling_column == "speaker"

    def list_reserve_groupings(self, corpus: Corpus) -> list[np.ndarray]:
        """Return integer arrays of shape (clip_count,), in order of preference.

        A fold's reserve is a fifth of the groups of the first array that has two in training.
        """
        return [corpus.recording_codes, corpus.copy_codes]

    def list_dependencies(self, corpus: Corpus) -> list[Any]:
        """Return as JSON values the inputs of `split` besides the config, labels and copies."""
        return []


def check_fold_count(fold_count: int, corpus: Corpus) -> None:
    """Reject a number of folds whose table would not fit in memory."""
    if fold_count * len(corpus.index) > MAX_ASSIGNMENT_COUNT:
        raise UserError(
            f"expected at most {MAX_ASSIGNMENT_COUNT:,} folds × clips, "
            f"found {fold_count:,} × {len(corpus.index):,}"
        )


def build_folds(test_folds: np.ndarray, fold_count: int) -> np.ndarray:
    """Return folds in which `test_folds[i]` tests clip i, and all others train on it."""
    return np.where(test_folds == np.arange(fold_count)[:, None], TEST, TRAIN)


def assign_group_folds(groups: np.ndarray, fold_count: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the groups, numbered from 0, into folds. Return the test fold of each clip."""
    group_folds = np.empty(groups.max() + 1, int)
    for fold, members in enumerate(np.array_split(rng.permutation(pd.unique(groups)), fold_count)):
        group_folds[members] = fold
    return group_folds[groups]


def hold_out_groups(
    partitions: np.ndarray,
    groups: np.ndarray,
    fraction: float,
    partition: np.int8,
    rng: np.random.Generator,
) -> None:
    """Move a random `fraction` of one fold's training groups to `partition`, in place."""
    is_training = partitions == TRAIN
    shuffled = rng.permutation(pd.unique(groups[is_training]))
    is_selected = np.zeros(groups.max() + 1, bool)
    is_selected[shuffled[: max(1, round(fraction * len(shuffled)))]] = True
    partitions[is_training & is_selected[groups]] = partition
