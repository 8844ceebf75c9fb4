"""Scores as bars, with their variance over seeds as a curve: the form of GM-TCNet's Fig. 8."""

from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from serflow.report.ablation import find_ablation_axis
from serflow.report.bars import draw_bars
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.panels import PanelGrid
from serflow.report.plotting import label_columns
from serflow.report.results import ExperimentResults
from serflow.report.style import RED
from serflow.storage.records import BEST_ON_TEST

_BAR_COLOR = "#AAC4E0"


class VarianceBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        rows, labels, metric = results.summary, results.labels, results.metric
        if not len(rows := rows[rows.seeds > 1]):
            return
        axis = find_ablation_axis({k: results.config.models[k] for k in rows.model.unique()})
        models = list(axis.values if axis else rows.model.unique())
        scores = {f"score{suffix}": rows[metric + suffix] for suffix in ("", "_low", "_high")}
        rows = rows.assign(x=rows.model.map(models.index), marks=labels.list_marks(rows), **scores)
        panels = list(
            rows.assign(series=results.metric_label).groupby(["corpus", "protocol"], sort=False)
        )
        name = labels.model.get(results.experiment.baseline_model, labels.model[models[0]])
        prefix = f"{name} on " if axis else ""
        grid = PanelGrid(
            [f"{prefix}{labels.corpus[c]}, {labels.protocol[p]}" for (c, p), _ in panels], 1.3
        )
        for ax, (_, panel) in zip(grid.axes, panels, strict=True):
            draw_bars(ax, panel, 0.6, {results.metric_label: _BAR_COLOR})
            names = axis.tick_labels if axis else [labels.model[model] for model in models]
            label_columns(ax, names, grid.cell_width - 64)
            ax.set(xlabel=axis.label if axis else "", ylabel=f"{results.metric_label} (%)")
            points = panel[panel.selection != BEST_ON_TEST].sort_values("x")
            twin, variances = ax.twinx(), points[f"{metric}_sd"] ** 2
            twin.plot(
                points.x, variances, "s-", color=RED, label="Variance over seeds", clip_on=False
            )
            twin.set_ylim(0, 1.7 * variances.max() or 1)
            twin.set_ylabel("Variance", color=RED)
            twin.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            twin.spines.right.set_visible(True)
        caption = (
            f"{results.metric_label} with 95% intervals (bars), and its variance over seeds "
            "(curve). A seed sets the split as well as the initial weights, and a variance from "
            f"few seeds is imprecise. {results.format_notes(rows)}"
        )
        yield ReportItem("variance", caption, grid.finish_figure())
