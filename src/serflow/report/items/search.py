"""What each fold's search chose, and the validation score of every trial."""

from collections.abc import Iterator

import pandas as pd

from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import METRIC_LABELS, capitalize_first, format_setting_value
from serflow.report.results import ExperimentResults
from serflow.report.tables import Cell, Table, build_table, format_number, format_numbers
from serflow.storage.records import FIT_COLUMNS


class SearchBuilder(ReportItemBuilder):
    is_automatic = True
    requires_predictions = False

    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        trials = pd.DataFrame(
            {column: getattr(fit, column) for column in FIT_COLUMNS}
            | {"trial": index, "settings": capitalize_first(format_setting_value(trial.settings))}
            | {
                "metric": fit.search.metric,
                "score": trial.score,
                "chosen": index == fit.search.chosen,
            }
            for fit in results.fits.provenance
            if fit.search
            for index, trial in enumerate(fit.search.trials)
        )
        if not len(trials):
            return
        trials, labels = trials.astype({"score": float}), results.labels
        chosen = trials[trials.chosen].drop(columns="chosen")
        keys = labels.format_keys(chosen, "model", "corpus", "protocol")
        keys |= {"Seed": list(map(str, chosen.seed)), "Fold": list(map(str, chosen.fold))}
        table = _tabulate_trials(chosen, chosen, keys)
        yield ReportItem(
            "search", "The settings that each fold chose without its test clips.", table
        )

        groups = trials.groupby(
            ["model", "corpus", "protocol", "trial", "settings", "metric"], sort=False
        )
        means = groups.agg(score=("score", "mean"), chosen=("chosen", "sum")).reset_index()
        table = _tabulate_trials(
            trials, means, labels.format_keys(means, "model", "corpus", "protocol")
        )
        table.columns.append(("Times chosen", format_numbers(means.chosen, 0)))
        caption = (
            "Each trial's validation score, averaged over the folds and seeds. The best one is "
            "optimistic, because it was selected. The CSV file has every fold."
        )
        yield ReportItem("search_trials", caption, table)


def _tabulate_trials(data: pd.DataFrame, rows: pd.DataFrame, keys: dict[str, list[str]]) -> Table:
    criteria = [METRIC_LABELS.get(metric, "cross-entropy") for metric in rows.metric]
    scores = [
        Cell(format_number(score, 1 if metric in METRIC_LABELS else 3))
        for score, metric in zip(rows.score, rows.metric, strict=True)
    ]
    values = {"Settings": list(rows.settings), "Validation score": scores}
    return build_table(data, keys | {"Criterion": criteria}, values)
