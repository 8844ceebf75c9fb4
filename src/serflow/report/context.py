"""The inputs of a report."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from serflow.config.experiment import ExperimentConfig
from serflow.config.schema import Config
from serflow.corpora.corpus import Corpus
from serflow.evaluation.metrics import group_rows
from serflow.storage.bundles import Bundle
from serflow.storage.records import RUN_COLUMNS, Records
from serflow.storage.specs import Run


@dataclass
class ReportContext:
    """Everything that one report is computed from.

    Attributes
    ----------
    name, title
        The target, and the page's heading.
    parts
        The experiments by name, one section each.
    records
        Complete runs. Planned runs may be absent.
    corpora
        By name. The column `path` of an index is empty if the audio is absent.
    audits
        One row per `corpus`, `protocol` and `seed`, with the counts of `audit_folds`.
    interpretations
        The directories that `write_interpretation` wrote.
    final_models
        The models of the protocol `all`.
    missing_corpora
        The corpora that `skip_missing` omitted.
    """

    name: str
    title: str
    config: Config
    parts: dict[str, ExperimentConfig]
    records: Records
    corpora: dict[str, Corpus]
    audits: pd.DataFrame
    interpretations: dict[Run, Path]
    final_models: dict[Run, Bundle]
    missing_corpora: list[str]

    def select_runs(self, runs: Iterable[Run]) -> Records:
        """Return the records of those of `runs` that are present, in that order."""
        runs, tables = list(runs), []
        for table, rows_by_run in self._indexed_tables:
            rows = [rows_by_run[run] for run in runs if run in rows_by_run]
            tables.append(table.iloc[np.concatenate(rows) if rows else []].reset_index(drop=True))
        return Records(*tables)

    @cached_property
    def _indexed_tables(self) -> list[tuple[pd.DataFrame, dict[tuple[object, ...], np.ndarray]]]:
        tables = self.records.fits, self.records.predictions, self.records.curves
        return [(t, dict(group_rows(t, RUN_COLUMNS)) if len(t) else {}) for t in tables]
