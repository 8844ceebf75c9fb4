"""Protocols whose partitions are given, and not drawn."""

from typing import Any

import numpy as np

from serflow.config.base import UserPath
from serflow.config.corpus import SplitterConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.labels import normalize_emotion, normalize_text
from serflow.corpora.splitters.base import (
    EXCLUDED,
    TEST,
    TRAIN,
    VALIDATION,
    Splitter,
    build_folds,
    check_fold_count,
)
from serflow.corpora.table_files import read_table
from serflow.errors import UserError, format_truncated_list, raise_if_problems

_FOLD_FILE_COLUMNS = ("id", "fold")


class FixedSplitter(Splitter[SplitterConfig]):
    """The column `split`. Further test sets, such as `test2`, are excluded."""

    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        codes = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
        splits = corpus.index.split.tolist()
        if not {"train", "test"} <= {*splits}:
            actual = format_truncated_list(sorted({*splits} - {""})) or "none"
            raise UserError(f"expected a column split with train and test, found {actual}")
        return np.array([[codes.get(split, EXCLUDED) for split in splits]])

    def format_description(self) -> str:
        return "the split that the corpus defines"


class PredefinedConfig(SplitterConfig):
    path: UserPath
    """A table with the columns `id` and `fold`: the fold that tests the clip. A clip whose fold
    is blank or -1 is never tested."""


class PredefinedSplitter(Splitter[PredefinedConfig]):
    config_type = PredefinedConfig

    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        test_folds = np.array(self.list_dependencies(corpus))
        check_fold_count(test_folds.max() + 1, corpus)
        return build_folds(test_folds, test_folds.max() + 1)

    def format_description(self) -> str:
        return "cross-validation on predefined folds"

    def list_dependencies(self, corpus: Corpus) -> list[Any]:
        """Return the test fold of each clip, numbered from 0, or -1."""
        path, fold_names = self.config.path, self._read_fold_names()
        ids = [normalize_text(clip_id) for clip_id in corpus.index.id.tolist()]
        if missing_ids := [clip_id for clip_id in ids if clip_id not in fold_names]:
            raise UserError(
                f"{path}: expected a row for each clip's id, found none for "
                f"{format_truncated_list(missing_ids)}"
            )
        excluded_ids = map(normalize_text, corpus.excluded.id.tolist())
        if unknown_ids := sorted({*fold_names} - {*ids, *excluded_ids}):
            raise UserError(f"{path}: the corpus has no clip {format_truncated_list(unknown_ids)}")
        names = {fold_names[clip_id] for clip_id in ids} - {"", "-1"}
        if not names:
            raise UserError(f"{path}: expected a clip with a fold, found none")
        ordered_names = sorted(names, key=lambda name: (len(name), name))  # 2 before 10
        codes = {name: code for code, name in enumerate(ordered_names)}
        return [codes.get(fold_names[clip_id], -1) for clip_id in ids]

    def _read_fold_names(self) -> dict[str, str]:
        table = read_table(self.config.path, _is_fold_header, "id and fold")
        id_column, fold_column = map([*map(str.lower, table.header)].index, _FOLD_FILE_COLUMNS)
        fold_names: dict[str, str] = {}
        for line, cells in table.rows:
            name = normalize_emotion(cells[fold_column])
            name = str(int(name)) if name.isdecimal() else name
            first_name = fold_names.setdefault(normalize_text(cells[id_column]), name)
            if first_name != name:
                folds = f"{first_name!r} and {name!r}"
                table.problems.append(f"line {line}: {cells[id_column]} has two folds, {folds}")
        raise_if_problems(self.config.path, table.problems)
        return fold_names


class WholeCorpusSplitter(Splitter[SplitterConfig]):
    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        return np.full((1, len(corpus.index)), TRAIN)

    def format_description(self) -> str:
        return "a final model of the whole corpus, which has no test fold and so no score"


def _is_fold_header(names: list[str]) -> bool:
    return all([*map(str.lower, names)].count(name) == 1 for name in _FOLD_FILE_COLUMNS)
