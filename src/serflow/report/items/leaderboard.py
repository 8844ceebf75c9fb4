"""Models against corpora, with the cost of each model."""

import re
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import DEVELOPED_MARK, METRIC_LABELS, SHARED_MARK, Labels
from serflow.report.panels import PanelGrid
from serflow.report.plotting import draw_estimates, draw_marks
from serflow.report.ranking import format_scores, pivot_by_corpus
from serflow.report.results import ExperimentResults
from serflow.report.style import assign_styles
from serflow.report.tables import Table, format_numbers
from serflow.storage.records import RUN_COLUMNS

_SECONDS = (
    "Seconds are those of one seed's features and folds: CPU time, or on a GPU wall-clock time."
)
_COST_HEADINGS = {"mean": "Mean", "parameters": "Total parameters", "seconds": "Seconds"}


class LeaderboardBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        scores = results.unbiased_summary.merge(compute_run_costs(results.fits))
        for protocol, rows in scores.groupby("protocol", sort=False):
            name, notes = f"leaderboard_{protocol}", results.format_notes(rows)
            caption = (
                f"{results.metric_label} in percent with 95% intervals. The best is in bold. The "
                "mean and the seconds are over all corpora, and total parameters include any "
                f"pretrained encoder. {_SECONDS} {notes}"
            )
            table = tabulate_leaderboard(rows, results.metric, results.labels)
            yield ReportItem(name, caption, table, is_main=True)
            caption = f"{results.metric_label} with 95% intervals against cost. {_SECONDS} {notes}"
            yield ReportItem(name, caption, _plot_costs(rows, results.metric, results.labels))


def compute_run_costs(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the mean `seconds` of one seed's run, and the total `parameters`."""
    extraction = pd.Series(
        [cost.cpu_seconds if cost else 0 for cost in fits.extraction], fits.index
    )
    seconds = fits.cpu_seconds.where(fits.device == "CPU").fillna(fits.seconds)
    fits = fits.assign(seconds=seconds + extraction / fits.folds, parameters=fits.total_parameters)
    runs = fits.groupby(RUN_COLUMNS).agg({"seconds": "sum", "parameters": "max"})
    return (
        runs.groupby(RUN_COLUMNS[:-1]).agg({"seconds": "mean", "parameters": "max"}).reset_index()
    )


def tabulate_leaderboard(rows: pd.DataFrame, metric: str, labels: Labels) -> Table:
    """Lay out the scores of one protocol by descending mean, with transductive models last."""
    groups = rows.groupby("model", sort=False)
    is_complete = groups.size() == rows.corpus.nunique()
    totals = pd.DataFrame({"mean": groups[metric].mean().where(is_complete)})
    totals["parameters"] = groups.parameters.max()
    totals["seconds"] = groups.seconds.sum().round().where(is_complete).astype("Int64")
    totals = totals.sort_values("mean", ascending=False, kind="stable")
    totals = totals.sort_index(
        key=lambda names: names.isin(labels.transductive_models), kind="stable"
    )
    rows = totals.reset_index()[["model"]].merge(rows)
    table = pivot_by_corpus(rows, rows, format_scores(rows, metric, labels), labels)

    table.data = totals.reset_index()
    for index, (heading, cells) in enumerate(table.columns[1:], start=1):
        name = f"{heading} (corpus)" if heading in table.data else heading
        table.data.insert(index, name, [_format_csv_cell(str(cell)) for cell in cells])
    for column, heading in _COST_HEADINGS.items():
        table.columns.append(
            (heading, format_numbers(totals[column], 1 if column == "mean" else 0))
        )
    return table


def _format_csv_cell(text: str) -> str:
    """Move the marks to the end, so that the first word is a number."""
    return re.sub(f"([{DEVELOPED_MARK}{SHARED_MARK}]+)(.*)", r"\2 \1", text)


def _plot_costs(rows: pd.DataFrame, metric: str, labels: Labels) -> Figure:
    panels, styles = (
        list(rows.groupby(["corpus", "protocol"], sort=False)),
        assign_styles(rows.model),
    )
    grid = PanelGrid([f"{labels.corpus[c]}, {labels.protocol[p]}" for (c, p), _ in panels], 1.4)
    seconds = rows.seconds.clip(lower=0.01)
    for ax, (_, panel) in zip(grid.axes, panels, strict=True):
        for model, point in panel.groupby("model", sort=False):
            x = seconds[point.index]
            draw_estimates(ax, x, point, metric, styles[model], label=labels.model[model], ms=4.5)
            draw_marks(ax, x, point[f"{metric}_high"], labels.list_marks(point))
        ax.set(xscale="log", xlim=(seconds.min() / 4, seconds.max() * 4), ylim=(0, 106))
        ax.set(xlabel="Seconds", ylabel=f"{METRIC_LABELS[metric]} (%)", yticks=range(0, 101, 20))
        ax.xaxis.set_major_locator(LogLocator(numticks=6))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        ax.grid()
    return grid.finish_figure()
