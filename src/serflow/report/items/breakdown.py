"""Scores within each emotion, speaker, or value of a column under `group_by`."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from serflow.errors import UserError, format_unknown_name
from serflow.evaluation.metrics import SCORE_COLUMNS, get_clip_values, tabulate_scores
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import Labels, capitalize_first
from serflow.report.panels import PanelGrid
from serflow.report.plotting import draw_intervals, label_rows
from serflow.report.results import ExperimentResults, split_by_model
from serflow.report.style import assign_emotion_styles
from serflow.report.tables import format_estimates, pivot_table

_MAX_BAR_COUNT = 40
_BAR_COLOR = "#AAC4E0"


class Breakdown(NamedTuple):
    name: str
    column: str
    """The CSV's column of the groups."""
    group_label: str
    metric: str
    quantity: str
    """The CSV's name of the metric."""
    quantity_label: str


class ClassesBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        breakdown = Breakdown("classes", "emotion", "emotion", "war", "recall", "Recall")
        return build_breakdown_items(results, breakdown, results.predictions.emotion)


class SpeakersBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        breakdown = Breakdown("speakers", "speaker", "speaker", "war", "accuracy", "Accuracy")
        return build_breakdown_items(results, breakdown, results.predictions.speaker)


class GroupsBuilder(ReportItemBuilder):
    is_automatic = True

    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        corpora, metric = results.context.corpora, results.metric
        columns = {c: None for name in results.fits.corpus.unique() for c in corpora[name].index}
        for column in results.experiment.group_by:
            if column not in columns:
                message = format_unknown_name("column", column, columns)
                raise UserError(f"experiments.{results.name}.group_by: {message}")
            name = "groups_" + "".join(c if c.isalnum() else "_" for c in column)
            breakdown = Breakdown(
                name, "group", column.replace("_", " "), metric, metric, results.metric_label
            )
            values = get_clip_values(results.predictions, column, corpora)
            yield from build_breakdown_items(results, breakdown, values, is_main=True)


def build_breakdown_items(
    results: ExperimentResults, breakdown: Breakdown, groups: pd.Series, is_main: bool = False
) -> Iterator[ReportItem]:
    """Yield a table, and a figure per model. `groups` labels `results.predictions`; "" is none."""
    labels, column, quantity = results.labels, breakdown.column, breakdown.quantity
    keys = results.predictions[SCORE_COLUMNS].assign(**{column: groups})[groups != ""]
    if not len(keys):
        return
    rows = tabulate_scores(results.scorer, keys, [breakdown.metric]).sort_values(
        column, kind="stable"
    )
    rows = results.unbiased_summary[SCORE_COLUMNS].merge(rows)
    names = {breakdown.metric + suffix: quantity + suffix for suffix in ("", "_low", "_high")}
    rows = rows[[*SCORE_COLUMNS, column, *names, "seeds", "resampled", "clips"]].rename(
        columns=names
    )

    title = f"{breakdown.quantity_label} by {breakdown.group_label} in percent, with 95% intervals"
    cells = format_estimates(rows, quantity, labels.list_marks(rows))
    across = "model" if rows.model.nunique() > 1 else "protocol"
    table_keys = labels.format_keys(rows, "corpus", "protocol", "model")
    headings = table_keys.pop(across.capitalize())
    table_keys[capitalize_first(breakdown.group_label) + " "] = list(rows[column])
    table = pivot_table(rows, table_keys, headings, cells)
    yield ReportItem(breakdown.name, f"{title}. {results.format_notes(rows)}", table, is_main)
    for model, protocol, scores in split_by_model(rows):
        caption = (
            f"{title}, for {labels.format_model(model, protocol)}. {results.format_notes(scores)}"
        )
        if scores.corpus.value_counts().max() > _MAX_BAR_COUNT:
            caption += f" Only the lowest {_MAX_BAR_COUNT} are drawn."
        figure = _plot_bars(scores, breakdown, labels)
        yield ReportItem(f"{breakdown.name}_{model}_{protocol}", caption, figure)


def _plot_bars(scores: pd.DataFrame, breakdown: Breakdown, labels: Labels) -> Figure:
    panels = list(scores.groupby(["corpus", "model", "protocol"], sort=False))
    bar_count = min(max(len(rows) for _, rows in panels), _MAX_BAR_COUNT)
    grid = PanelGrid([labels.format_run(*key) for key, _ in panels], 0.15 + 0.125 * bar_count)
    for ax, (_, rows) in zip(grid.axes, panels, strict=True):
        rows = rows.nsmallest(_MAX_BAR_COUNT, breakdown.quantity).sort_index()
        colors = [_BAR_COLOR]
        if breakdown.column == "emotion":
            colors = [style.color for style in assign_emotion_styles(rows.emotion).values()]
        ax.barh(range(len(rows)), rows[breakdown.quantity], 0.7, color=colors, alpha=0.8, lw=0)
        draw_intervals(ax, range(len(rows)), rows, breakdown.quantity, "black", is_vertical=False)
        label_rows(ax, list(rows[breakdown.column]))
        ax.set(xlim=(0, 100), xlabel=f"{breakdown.quantity_label} (%)")
    return grid.finish_figure()
