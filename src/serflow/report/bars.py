"""Grouped bars of scores: the form of GM-TCNet's Figs. 8 to 10."""

import pandas as pd
from matplotlib.axes import Axes

from serflow.report.panels import PanelGrid
from serflow.report.plotting import compute_offsets, draw_intervals, draw_marks, label_columns
from serflow.report.style import COLUMN_WIDTH, PAGE_WIDTH, assign_styles
from serflow.storage.records import BEST_ON_TEST

_MAX_COLUMN_BAR_COUNT = 20
_PUBLISHED_STYLES = {
    "paper": ("Published", "black"),
    "correction": ("Authors' correction", "white"),
}


def plot_grouped_bars(rows: pd.DataFrame, panel_height: float = 1.35) -> PanelGrid:
    """Draw one panel per `title`, with a bar for each `group` and `series`.

    `rows` also has `selection`, `marks`, `y_label`, and `score` with `_low` and `_high`. It may
    have the published values `paper` and `correction`.
    """
    panels = list(rows.groupby(["title", "y_label"], sort=False))
    is_wide = rows.group.nunique() * rows.series.nunique() > _MAX_COLUMN_BAR_COUNT
    column_count = 2 if len(panels) > 2 and not is_wide else 1
    width = PAGE_WIDTH if is_wide or column_count > 1 else COLUMN_WIDTH
    grid = PanelGrid([title for (title, _), _ in panels], panel_height, column_count, width)
    styles = assign_styles(rows.series)
    for ax, ((_, y_label), panel) in zip(grid.axes, panels, strict=True):
        groups, series = list(panel.group.unique()), list(panel.series.unique())
        offsets = dict(zip(series, compute_offsets(len(series)), strict=True))
        panel = panel.assign(x=panel.group.map(groups.index) + panel.series.map(offsets))
        draw_bars(ax, panel, 0.72 / len(series), {name: styles[name].color for name in series})
        label_columns(ax, groups, grid.cell_width - 36)
        ax.set_ylabel(y_label)
    return grid


def draw_bars(ax: Axes, rows: pd.DataFrame, width: float, colors: dict[str, str]) -> None:
    """Draw the unbiased scores as bars at `x`, and all other values as points above them."""
    unbiased, biased = rows[rows.selection != BEST_ON_TEST], rows[rows.selection == BEST_ON_TEST]
    for name, bars in unbiased.groupby("series", sort=False):
        ax.bar(bars.x, bars.score, width, color=colors[name], lw=0, label=name)
    draw_intervals(ax, unbiased.x, unbiased, "score", "black")
    if len(biased):
        ax.plot(biased.x, biased.score, "o", mec="black", mfc="white", label="Epoch best on test")
    for column, (label, color) in _PUBLISHED_STYLES.items():
        if column in rows and unbiased[column].notna().any():
            ax.plot(unbiased.x, unbiased[column], "v", mec="black", mfc=color, label=label)
    box = {"fc": "white", "lw": 0, "pad": 0.7}
    draw_marks(ax, unbiased.x, [3] * len(unbiased), list(unbiased.marks), bbox=box)
    ax.set_ylim(0, 102)
    ax.set_yticks(range(0, 101, 20))
    ax.grid(axis="y")
