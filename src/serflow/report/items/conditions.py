"""Scores on degraded copies of the test clips."""

from collections.abc import Iterator

from serflow.evaluation.metrics import SCORE_COLUMNS, tabulate_scores
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.panels import PanelGrid
from serflow.report.plotting import compute_offsets, draw_estimates, draw_marks, label_rows
from serflow.report.ranking import format_scores
from serflow.report.results import ExperimentResults
from serflow.report.style import assign_styles
from serflow.report.tables import pivot_table
from serflow.storage.records import BEST_ON_TEST, CLEAN


class ConditionsBuilder(ReportItemBuilder):
    is_automatic = True

    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        labels, metric = results.labels, results.metric
        conditions = [CLEAN, *results.experiment.test_conditions]
        if len(conditions) == 1:
            return
        keys = results.scorer.predictions[[*SCORE_COLUMNS, "condition"]]
        rows = tabulate_scores(results.scorer, keys[keys.selection != BEST_ON_TEST], [metric])
        rows = rows.assign(y=rows.condition.map(conditions.index)).sort_values("y", kind="stable")
        rows = results.unbiased_summary[SCORE_COLUMNS].merge(rows)
        caption = (
            f"{results.metric_label} in percent on degraded test clips, with 95% intervals. The "
            f"models were trained on clean clips. {results.format_notes(rows)}"
        )
        table_keys = labels.format_keys(rows, "condition", "corpus", "protocol")
        table_keys = {
            "Corpus": table_keys["Corpus"],
            "Protocol": table_keys["Protocol"],
        } | table_keys
        cells, headings = format_scores(rows, metric, labels), list(rows.model.map(labels.model))
        table = pivot_table(rows.drop(columns="y"), table_keys, headings, cells)
        yield ReportItem("conditions", caption, table, is_main=True)

        panels, styles = (
            list(rows.groupby(["corpus", "protocol"], sort=False)),
            assign_styles(rows.model),
        )
        titles = [f"{labels.corpus[c]}, {labels.protocol[p]}" for (c, p), _ in panels]
        grid = PanelGrid(titles, 0.1 + len(conditions) * (0.2 + 0.04 * len(styles)))
        offsets = dict(zip(styles, compute_offsets(len(styles), 0.6), strict=True))
        for ax, (_, panel) in zip(grid.axes, panels, strict=True):
            for model, points in panel.groupby("model", sort=False):
                y = points.y + offsets[model]
                draw_estimates(
                    ax, y, points, metric, styles[model], False, label=labels.model[model]
                )
                draw_marks(ax, points[f"{metric}_high"], y, labels.list_marks(points), va="center")
            label_rows(ax, [labels.condition[name] for name in conditions])
            ax.set(xlabel=f"{results.metric_label} (%)", xlim=(0, 103))
        yield ReportItem("conditions", caption, grid.finish_figure(), is_main=True)
