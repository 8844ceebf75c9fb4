"""Tables of models against corpora, with the best score in bold."""

from collections.abc import Sequence

import pandas as pd

from serflow.report.labels import Labels
from serflow.report.tables import Cell, Table, format_estimates, pivot_table
from serflow.storage.records import BEST_ON_TEST


def format_scores(
    rows: pd.DataFrame, metric: str, labels: Labels, marks: Sequence[str] = ()
) -> list[Cell]:
    """Format rows of a summary with their marks, and set the best of each comparison in bold.

    Transductive models and `best_on_test` are not ranked.
    """
    is_ranked = ~rows.model.isin(labels.transductive_models) & (rows.selection != BEST_ON_TEST)
    scores = rows[metric].where(is_ranked).round(9)
    groups = scores.groupby(
        [rows[name] for name in ("corpus", "protocol", "condition") if name in rows]
    )
    is_best = (scores == groups.transform("max")) & (groups.transform("count") > 1)
    cells = format_estimates(rows, metric, marks or labels.list_marks(rows))
    return [cell._replace(is_bold=is_bold) for cell, is_bold in zip(cells, is_best, strict=True)]


def pivot_by_corpus(
    data: pd.DataFrame, rows: pd.DataFrame, cells: Sequence[Cell], labels: Labels
) -> Table:
    """Lay out one cell per row of `rows`, with a column per corpus."""
    keys = labels.format_keys(rows, "model", "protocol", "selection")
    if rows.protocol.nunique() > 1:
        keys = {"Protocol": keys["Protocol"]} | keys
    return pivot_table(data, keys, list(rows.corpus.map(labels.corpus)), cells)
