"""Protocols that keep the clips with one value of a column in one partition."""

import warnings
from typing import Any, TypeVar

import numpy as np

from serflow.config.corpus import SplitterConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.labels import unify_identifiers
from serflow.corpora.splitters.base import (
    EXCLUDED,
    TEST,
    TRAIN,
    FoldCount,
    Splitter,
    check_fold_count,
)
from serflow.errors import UserError, format_unknown_name

_MIN_GROUPS_FOR_RESERVE = 5  # with fewer, one group is far more than a fifth of the training data


class GroupConfig(SplitterConfig):
    group_column: str
    """`speaker`, `source_corpus` in a pool, or another column of the manifest."""


class GroupKFoldConfig(GroupConfig):
    fold_count: FoldCount
    """The number of folds."""


GroupConfigT = TypeVar("GroupConfigT", bound=GroupConfig)


class _GroupSplitter(Splitter[GroupConfigT]):
    @property
    def resampling_column(self) -> str:
        return self.config.group_column

    def list_reserve_groupings(self, corpus: Corpus) -> list[np.ndarray]:
        groupings = super().list_reserve_groupings(corpus)
        if corpus.speaker_codes.min() >= 0:
            groupings.insert(0, corpus.speaker_codes)
        if (groups := self._encode_groups(corpus)).max() + 1 >= _MIN_GROUPS_FOR_RESERVE:
            groupings.insert(0, groups)
        return groupings

    def list_dependencies(self, corpus: Corpus) -> list[Any]:
        return self._encode_groups(corpus).tolist()

    def _encode_groups(self, corpus: Corpus, min_count: int = 0) -> np.ndarray:
        """Number the groups in sorted order. A missing value is -1."""
        column = self.config.group_column
        if column not in (valid_columns := ["speaker", "split", *corpus.metadata_columns]):
            raise UserError(format_unknown_name("group_column", column, valid_columns))
        values = corpus.index[column].tolist()
        names = unify_identifiers(values, column)
        codes = {name: code for code, name in enumerate(sorted({*names.values()} - {""}))}
        if len(codes) < min_count:
            raise UserError(f"expected {min_count} values of {column} or more, found {len(codes)}")
        return np.array([codes.get(names[value], -1) for value in values])

    def _apply_cross_validator(
        self, cross_validator: Any, corpus: Corpus, groups: np.ndarray
    ) -> np.ndarray:
        known = np.flatnonzero(groups >= 0)
        arguments = known, corpus.class_codes[known], groups[known]
        fold_count = cross_validator.get_n_splits(*arguments)
        check_fold_count(fold_count, corpus)
        folds = np.tile(np.where(groups >= 0, TRAIN, EXCLUDED), (fold_count, 1))
        for fold, (_, test_index) in enumerate(cross_validator.split(*arguments)):
            if not len(test_index):
                raise UserError(f"fold {fold} has no test clips; reduce fold_count={fold_count}")
            folds[fold, known[test_index]] = TEST
        return folds


class LeaveOneGroupOutSplitter(_GroupSplitter[GroupConfig]):
    config_type = GroupConfig

    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        from sklearn.model_selection import LeaveOneGroupOut

        groups = self._encode_groups(corpus, min_count=2)
        return self._apply_cross_validator(LeaveOneGroupOut(), corpus, groups)

    def format_description(self) -> str:
        return f"cross-validation in which each fold tests one value of {self.config.group_column}"


class GroupKFoldSplitter(_GroupSplitter[GroupKFoldConfig]):
    config_type = GroupKFoldConfig

    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        from sklearn.model_selection import StratifiedGroupKFold

        fold_count = self.config.fold_count
        groups = self._encode_groups(corpus, min_count=fold_count)
        if (clip_count := np.bincount(corpus.class_codes[groups >= 0]).max()) < fold_count:
            raise UserError(f"expected a class of {fold_count} clips or more, found {clip_count}")
        # The numbering breaks ties. It replaces shuffle=True, whose folds depend on the version.
        groups = np.where(groups >= 0, rng.permutation(groups.max() + 1)[groups], -1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about rare classes
            return self._apply_cross_validator(StratifiedGroupKFold(fold_count), corpus, groups)

    def format_description(self) -> str:
        return (
            f"class-balanced {self.config.fold_count}-fold cross-validation in which no value of "
            f"{self.config.group_column} is in both the training and the test partition"
        )
