"""Tables of scores, pooled over the test folds of each run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.config.schema import Config
from serflow.corpora.corpus import Corpus
from serflow.evaluation.bootstrap import METRICS, Scorer
from serflow.registry import SPLITTERS
from serflow.storage.records import CLEAN

SCORE_COLUMNS = ["corpus", "model", "protocol", "selection"]
PER_SEED_COLUMNS = [
    *SCORE_COLUMNS,
    *("seed", "war", "uar", "auc", "war_low", "war_high", "uar_low", "uar_high", "auc_low"),
    *("auc_high", "clips", "resampled", "macro_f1", "macro_f1_low", "macro_f1_high", "condition"),
]


def compute_scores(
    predictions: pd.DataFrame, config: Config, corpora: Mapping[str, Corpus]
) -> pd.DataFrame:
    """Return scores.csv: one row per run, selection and test condition.

    Parameters
    ----------
    predictions
        `Records.predictions` of complete runs.
    config
        Its protocols define the resampling units.
    corpora
        By name. A corpus is needed only if a protocol groups its clips by a manifest column.

    Returns
    -------
    pd.DataFrame
        Each metric in percent, with the limits `_low` and `_high` of its 95% interval.
    """
    return tabulate_seeds(create_scorer(predictions, config, corpora))


def create_scorer(
    predictions: pd.DataFrame, config: Config, corpora: Mapping[str, Corpus]
) -> Scorer:
    """Return a `Scorer` whose predictions have `condition`, `unit` and `unit_column`."""
    predictions = fill_conditions(predictions).reset_index(drop=True)
    units, columns = (np.empty(len(predictions), object) for _ in range(2))
    for (protocol,), rows in group_rows(predictions, ["protocol"]):
        columns[rows] = column = get_resampling_column(protocol, config)
        clips = predictions.iloc[rows]
        is_recorded = column in ("id", "speaker")
        units[rows] = clips[column] if is_recorded else get_clip_values(clips, column, corpora)
    return Scorer(predictions.assign(unit=units, unit_column=columns))


def fill_conditions(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return the predictions with a column `condition` that is never empty."""
    if "condition" not in predictions:
        return predictions.assign(condition=CLEAN)
    return predictions.assign(condition=predictions.condition.fillna("").replace("", CLEAN))


def get_resampling_column(protocol: str, config: Config) -> str:
    if protocol.startswith(TRANSFER_PREFIX):
        return "speaker"
    return SPLITTERS.create_component(config.protocols[protocol]).resampling_column


def get_clip_values(clips: pd.DataFrame, column: str, corpora: Mapping[str, Corpus]) -> pd.Series:
    """Look up a column of the index as text for each `corpus` and `id`; "" if it is absent."""
    values = np.full(len(clips), "", object)
    for (name,), rows in group_rows(clips, ["corpus"]):
        if column in (index := corpora[name].index):
            by_id = index[column].set_axis(index.id).dropna().astype(str)
            values[rows] = by_id.reindex(clips.id.iloc[rows], fill_value="")
    return pd.Series(values, clips.index, dtype=str)


def group_rows(
    table: pd.DataFrame, columns: Sequence[str]
) -> list[tuple[tuple[Any, ...], np.ndarray]]:
    """Return each group's key and row indices, in order of first appearance."""
    groups = table.groupby(list(columns), sort=False).indices.items()
    keyed = [(key if isinstance(key, tuple) else (key,), rows) for key, rows in groups]
    return sorted(keyed, key=lambda group: group[1][0])


def tabulate_scores(
    scorer: Scorer, keys: pd.DataFrame, metrics: Sequence[str] = METRICS
) -> pd.DataFrame:
    """Return one row of scores per group, averaged over its seeds.

    Parameters
    ----------
    scorer
        From `create_scorer`.
    keys
        The columns to group by, for any rows of `scorer.predictions`, with their index.
    metrics
        Each gets its own column, and `_sd`, `_low`, `_high` and `_max`.
    """
    table, unit_columns = [], scorer.predictions.unit_column.to_numpy()
    for key, indices in group_rows(keys, list(keys)):
        rows = keys.index.to_numpy()[indices]
        estimate = scorer.estimate_metrics(rows, with_auc="auc" in metrics)
        row = dict(zip(keys, key, strict=True))
        for metric in metrics:
            row |= estimate.summarize_metric(metric)
            row[f"{metric}_max"] = estimate.by_seed[:, METRICS.index(metric)].max()
        row["seeds"], row["clips"] = len(estimate.by_seed), scorer.count_clips(rows)
        row["classes"] = len(np.unique(scorer.labels[rows]))
        column = "id" if estimate.unit_count == row["clips"] else unit_columns[rows[0]]
        noun = {"id": "clips", "speaker": "speakers"}.get(column, f"groups by {column}")
        table.append(row | {"resampled": f"{estimate.unit_count} {noun}"})
    return pd.DataFrame(table) if table else keys.iloc[:0]


def tabulate_seeds(scorer: Scorer) -> pd.DataFrame:
    """Return the table of `compute_scores`."""
    keys = scorer.predictions[[*SCORE_COLUMNS, "seed", "condition"]]
    return tabulate_scores(scorer, keys).reindex(columns=PER_SEED_COLUMNS)
