"""The main result: models against corpora."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from serflow.evaluation.bootstrap import METRICS
from serflow.evaluation.metrics import SCORE_COLUMNS
from serflow.report.ablation import AblationAxis, find_ablation_axis
from serflow.report.bars import plot_grouped_bars
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import METRIC_LABELS, SELECTION_LABELS
from serflow.report.panels import PanelGrid
from serflow.report.plotting import compute_offsets, draw_estimates, label_columns
from serflow.report.ranking import format_scores, pivot_by_corpus
from serflow.report.results import ExperimentResults
from serflow.report.style import assign_styles
from serflow.report.tables import Table, build_table, format_estimates
from serflow.storage.records import BEST_ON_TEST

_DATA_COLUMNS = [
    *SCORE_COLUMNS,
    *(metric + suffix for metric in METRICS for suffix in ("", "_sd", "_low", "_high")),
    *("war_max", "uar_max", "macro_f1_max", "seeds", "resampled"),
]


class ScoresBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        rows, labels = results.summary, results.labels
        data, notes = rows[_DATA_COLUMNS], results.format_notes(rows)
        details = "with 95% bootstrap intervals"
        if rows.seeds.max() > 1:
            details += " and the standard deviation over seeds"
        best = " The best is in bold." if rows.model.nunique() > 1 else ""

        if rows.corpus.nunique() == 1:
            caption = f"Scores in percent, {details}.{best} {notes}"
            yield ReportItem("scores", caption, _tabulate_metrics(data, results), is_main=True)
        else:
            caption = f"{results.metric_label} in percent, {details}.{best} {notes}"
            cells = format_scores(rows, results.metric, labels)
            yield ReportItem("scores", caption, pivot_by_corpus(data, rows, cells, labels), True)
        yield _build_figure_item(results)

        marks = labels.list_marks(rows)
        values = {METRIC_LABELS[name]: format_estimates(rows, name, marks) for name in METRICS}
        keys = labels.format_keys(rows, *SCORE_COLUMNS) | {"Resampled": list(rows.resampled)}
        caption = f"All metrics in percent, {details}. {notes}"
        yield ReportItem("scores_all", caption, build_table(data, keys, values))


def _list_metrics(results: ExperimentResults) -> list[str]:
    return list(dict.fromkeys([results.metric, "uar", "war", "macro_f1"]))


def _tabulate_metrics(data: pd.DataFrame, results: ExperimentResults) -> Table:
    labels, rows = results.labels, results.summary
    rows = rows.sort_values("protocol", key=lambda names: names.factorize()[0], kind="stable")
    values = {
        METRIC_LABELS[name]: format_scores(rows, name, labels) for name in _list_metrics(results)
    }
    first = ["model", "protocol"] if rows.protocol.nunique() == 1 else ["protocol", "model"]
    return build_table(data, labels.format_keys(rows, *first, "selection", "corpus"), values)


def _build_figure_item(results: ExperimentResults) -> ReportItem:
    rows, notes = results.summary, results.format_notes(results.summary)
    axis = find_ablation_axis({name: results.config.models[name] for name in rows.model.unique()})
    if axis:
        caption = f"{results.metric_label} against {axis.name}, with 95% intervals. {notes}"
        return ReportItem("scores", caption, _plot_curves(results, axis), is_main=True)
    caption = f"Scores with 95% intervals. {notes}"
    return ReportItem("scores", caption, _plot_bars(results), is_main=True)


def _plot_curves(results: ExperimentResults, axis: AblationAxis) -> Figure:
    rows, labels = results.summary, results.labels
    panels = list(rows.groupby([rows.protocol, rows.selection == BEST_ON_TEST], sort=False))
    model = labels.model[rows.model.iloc[0]]
    model = labels.model.get(results.experiment.baseline_model, model)
    titles = [
        f"{model}, {labels.protocol[protocol]}"
        + (f", epoch {SELECTION_LABELS[BEST_ON_TEST]}" if is_best_on_test else "")
        for (protocol, is_best_on_test), _ in panels
    ]
    grid = PanelGrid(titles, 1.5, column_count=1 if len(panels) <= 2 else 2)
    styles, models = assign_styles(rows.corpus), list(axis.values)
    offsets = dict(zip(styles, compute_offsets(len(styles), 0.28), strict=True))
    limits = rows[f"{results.metric}_low"].min() - 2, rows[f"{results.metric}_high"].max() + 2
    for ax, (_, panel) in zip(grid.axes, panels, strict=True):
        for corpus, points in panel.groupby("corpus", sort=False):
            points = points.assign(x=points.model.map(models.index) + offsets[corpus]).sort_values(
                "x"
            )
            label = labels.corpus[corpus] + max(labels.list_marks(points), key=len)
            draw_estimates(
                ax, points.x, points, results.metric, styles[corpus], ls="-", label=label
            )
        label_columns(ax, axis.tick_labels, grid.cell_width - 36)
        ax.set(xlabel=axis.label, ylabel=f"{results.metric_label} (%)", ylim=limits)
        ax.grid(axis="y")
    return grid.finish_figure()


def _plot_bars(results: ExperimentResults) -> Figure:
    """With several corpora they are the groups, and each metric has a panel."""
    rows, labels = results.summary, results.labels
    has_one_corpus = rows.corpus.nunique() == 1
    model, protocol = rows.model.map(labels.model), rows.protocol.map(labels.protocol)
    corpus = rows.corpus.map(labels.corpus)
    series, title = (model, protocol) if model.nunique() > 1 else (protocol, model)
    rows = rows.assign(series=series, marks=labels.list_marks(rows))
    bars = []
    for metric in _list_metrics(results)[: 3 if has_one_corpus else 2]:
        scores = {f"score{suffix}": rows[metric + suffix] for suffix in ("", "_low", "_high")}
        label = METRIC_LABELS[metric]
        if has_one_corpus:
            layout = {"title": title + ", " + corpus, "group": label, "y_label": "Score (%)"}
        else:
            layout = {"title": title, "group": corpus, "y_label": f"{label} (%)"}
        bars.append(rows.assign(**scores, **layout))
    return plot_grouped_bars(pd.concat(bars, ignore_index=True)).finish_figure()
