"""Random splits of the recordings, as in the papers: not stratified, and with shared speakers."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from serflow.config.base import Fraction
from serflow.config.corpus import SplitterConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.splitters.base import (
    TEST,
    TRAIN,
    VALIDATION,
    FoldCount,
    Splitter,
    assign_group_folds,
    build_folds,
    check_fold_count,
    hold_out_groups,
)
from serflow.errors import UserError


class ShuffledConfig(SplitterConfig):
    split_recordings: bool = False
    """Whether the segments of one file may be in different partitions."""


class RandomKFoldConfig(ShuffledConfig):
    fold_count: FoldCount
    """The number of folds."""


class RandomSplitConfig(ShuffledConfig):
    test_fraction: Annotated[float, Field(gt=0, lt=1)]
    """The fraction of the recordings to test on."""
    validation_fraction: Fraction = 0
    """The fraction of the recordings to validate on."""

    @model_validator(mode="after")
    def _check_sum(self) -> Self:
        if (total := self.test_fraction + self.validation_fraction) >= 1:
            raise ValueError(f"expected test_fraction + validation_fraction < 1, found {total:g}")
        return self


class RandomKFoldSplitter(Splitter[RandomKFoldConfig]):
    config_type = RandomKFoldConfig

    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        fold_count = self.config.fold_count
        first_copies = np.unique(corpus.copy_codes, return_index=True)[1]
        counts = np.bincount(corpus.class_codes[first_copies], minlength=len(corpus.classes))
        if problems := [
            f"{fold_count} folds need {fold_count} recordings of {name!r}, found {count}"
            for name, count in zip(corpus.classes, counts, strict=True)
            if count < fold_count
        ]:
            raise UserError("; ".join(problems))
        check_fold_count(fold_count, corpus)
        groups = _select_groups(corpus, self.config, min_count=fold_count)
        return build_folds(assign_group_folds(groups, fold_count, rng), fold_count)

    def format_description(self) -> str:
        return f"shuffled {self.config.fold_count}-fold cross-validation over clips"


class RandomSplitter(Splitter[RandomSplitConfig]):
    config_type = RandomSplitConfig

    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        test, validation = self.config.test_fraction, self.config.validation_fraction
        groups = _select_groups(corpus, self.config, min_count=3 if validation else 2)
        partitions = np.full(len(groups), TRAIN)
        hold_out_groups(partitions, groups, test, TEST, rng)
        if validation:
            hold_out_groups(partitions, groups, validation / (1 - test), VALIDATION, rng)
        return partitions[None]

    def format_description(self) -> str:
        test, validation = 100 * self.config.test_fraction, 100 * self.config.validation_fraction
        text = f"a random split of the clips into {100 - test - validation:g}% for training"
        if validation:
            text += f", {validation:g}% for validation"
        return f"{text} and {test:g}% for testing"


def _select_groups(corpus: Corpus, config: ShuffledConfig, min_count: int) -> np.ndarray:
    groups = corpus.copy_codes if config.split_recordings else corpus.recording_codes
    if (count := groups.max() + 1) < min_count:
        raise UserError(
            f"expected {min_count} recordings or more, found {count}. The segments of one file "
            "stay in one partition, unless the protocol has split_recordings: true."
        )
    return groups
