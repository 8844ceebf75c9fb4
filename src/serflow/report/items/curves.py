"""Loss and accuracy over the epochs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import (
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
    StrMethodFormatter,
)

from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import Labels
from serflow.report.panels import PanelGrid
from serflow.report.results import ExperimentResults, split_by_model
from serflow.report.style import BLUE, GOLD, RED

_PARTITION_STYLES = {"train": (GOLD, "-"), "validation": (RED, "--"), "test": (BLUE, "-")}
_MAX_COLUMN_COUNT = 4


class CurvesBuilder(ReportItemBuilder):
    requires_predictions = False

    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        labels = results.labels
        for model, protocol, curves in split_by_model(results.curves):
            caption = (
                f"Training of {labels.format_model(model, protocol)}: the median and middle 80% "
                "over the folds and seeds that reached each epoch. The test curve is only recorded."
            )
            yield ReportItem(f"curves_{model}_{protocol}", caption, _plot_curves(curves, labels))


def _plot_curves(curves: pd.DataFrame, labels: Labels) -> Figure:
    """Each corpus has its loss above its accuracy, with the same limits as the other corpora."""
    groups = list(curves.groupby(["corpus", "model", "protocol"], sort=False))
    count = min(len(groups), _MAX_COLUMN_COUNT)
    indices = [index + index // count * count for index in range(len(groups))]
    titles = {
        index: labels.format_run(*key) for index, (key, _) in zip(indices, groups, strict=True)
    }
    grid = PanelGrid(
        [titles.get(index, "") for index in range(indices[-1] + count + 1)], 1.05, count
    )
    for index, ax in enumerate(grid.axes):
        if index not in titles and index - count not in titles:
            ax.set_axis_off()
    for index, (_, rows) in zip(indices, groups, strict=True):
        _draw_curves(grid.axes[index], rows, "loss")
        _draw_curves(grid.axes[index + count], rows, "accuracy")
    limits = np.array([grid.axes[index].dataLim.intervaly for index in indices])
    low, high = np.clip(0.8 * limits.min(), 1e-4, 0.9), max(1.2 * limits.max(), 11)
    for index in indices:
        loss, accuracy = grid.axes[index], grid.axes[index + count]
        loss.set(yscale="log", ylim=(low, high))
        loss.xaxis.set_major_formatter(NullFormatter())
        loss.yaxis.set_major_locator(LogLocator(numticks=4))
        loss.yaxis.set_minor_locator(NullLocator())
        accuracy.set(xlabel="Epoch", ylim=(0, 102), yticks=[0, 50, 100])
        for ax, label in (loss, "Loss"), (accuracy, "Accuracy (%)"):
            is_left = index % count == 0
            ax.set_ylabel(label if is_left else "")
            ax.yaxis.set_major_formatter(
                StrMethodFormatter("{x:g}") if is_left else NullFormatter()
            )
    return grid.finish_figure()


def _draw_curves(ax: Axes, rows: pd.DataFrame, quantity: str) -> None:
    scale = 1 if quantity == "loss" else 100
    for partition, (color, line_style) in _PARTITION_STYLES.items():
        column = f"{partition}_{quantity}"
        if column in rows and rows[column].notna().any():
            quantiles = scale * rows[column].groupby(rows.epoch).quantile([0.1, 0.5, 0.9])
            low, median, high = quantiles.to_numpy().reshape(-1, 3).T
            epochs = quantiles.index.levels[0]
            ax.plot(epochs, median, line_style, color=color, lw=0.9, label=partition.capitalize())
            ax.fill_between(epochs, low, high, color=color, alpha=0.2, lw=0)
    ax.xaxis.set_major_locator(MaxNLocator(3, integer=True))
