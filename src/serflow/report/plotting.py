"""The elements that several figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from serflow.report.panels import measure_text, wrap_text
from serflow.report.style import FONT_SIZE, SeriesStyle


def draw_intervals(
    ax: Axes, positions: Any, rows: pd.DataFrame, column: str, color: str, is_vertical: bool = True
) -> None:
    """Draw the 95% intervals of `column` as one broken line, which is faster than a collection."""
    ends = np.column_stack(
        [rows[f"{column}_low"], rows[f"{column}_high"], np.full(len(rows), np.nan)]
    )
    coordinates = np.repeat(np.asarray(positions, float), 3), ends.ravel()
    ax.plot(*coordinates[:: 1 if is_vertical else -1], color=color, lw=0.8, solid_capstyle="butt")


def draw_estimates(
    ax: Axes,
    positions: Any,
    rows: pd.DataFrame,
    column: str,
    style: SeriesStyle,
    is_vertical: bool = True,
    **options: Any,
) -> None:
    """Draw points with their intervals. `options` are those of `Axes.plot`."""
    draw_intervals(ax, positions, rows, column, style.color, is_vertical)
    coordinates = np.asarray(positions, float), rows[column].to_numpy(float)
    options = {"ls": "none"} | style._asdict() | options
    ax.plot(*coordinates[:: 1 if is_vertical else -1], **options)


def draw_marks(
    ax: Axes, x: Any, y: Any, marks: Sequence[str], va: str = "bottom", **options: Any
) -> None:
    """Write each score's marks at its coordinates."""
    for point in zip(x, y, marks, strict=True):
        if point[2]:
            ax.text(
                *point,
                ha="center" if va == "bottom" else "left",
                va=va,
                size=FONT_SIZE - 1,
                **options,
            )


def compute_offsets(series_count: int, total_width: float = 0.8) -> np.ndarray:
    """Return the centers of equal parts of an interval around zero."""
    return (np.arange(series_count) - (series_count - 1) / 2) * total_width / series_count


def label_rows(ax: Axes, names: Sequence[str], max_width: float = 95) -> None:
    """Label y = 0, 1, ... from the top, in lines of at most `max_width` points."""
    labels = [wrap_text(truncate_text(name, 52), max_width) for name in names]
    ax.set_yticks(range(len(names)), labels)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", left=False)
    ax.grid(axis="x")


def label_columns(ax: Axes, names: Sequence[str], width: float) -> None:
    """Label x = 0, 1, ... of a panel of `width` points, slanted if the words are too long."""
    space = width / len(names) - 2
    if any(measure_text(word) > space for name in names for word in name.split()):
        ax.tick_params(axis="x", labelrotation=40, labelrotation_mode="xtick")
        labels = [truncate_text(name, 28) for name in names]
    else:
        labels = [wrap_text(name, space) for name in names]
    ax.set_xticks(range(len(names)), labels)
    ax.set_xlim(-0.5, len(names) - 0.5)


def draw_heat_map(ax: Axes, percentages: pd.DataFrame, annotations: np.ndarray) -> None:
    """Draw a table with its row and column names."""
    values = percentages.to_numpy(float)
    y_edges, x_edges = (np.arange(length + 1) - 0.5 for length in values.shape)
    ax.pcolormesh(x_edges, y_edges, values, cmap="Blues", vmin=0, vmax=100, ec="white", lw=0.4)
    for row, column in zip(*np.nonzero(annotations), strict=True):
        color = "white" if values[row, column] > 55 else "black"
        options: dict[str, Any] = {"ha": "center", "va": "center", "size": FONT_SIZE - 0.5}
        ax.text(column, row, annotations[row, column], color=color, **options)
    ax.tick_params(left=False, bottom=False, length=0)
    ax.tick_params(axis="x", labelrotation=40, labelrotation_mode="xtick")
    for axis, names in ((ax.xaxis, percentages.columns), (ax.yaxis, percentages.index)):
        axis.set_ticks(range(len(names)), [truncate_text(name, 16) for name in names])
    ax.set_ylim(y_edges[-1], y_edges[0])
    ax.set_frame_on(False)


def truncate_text(text: str, max_length: int) -> str:
    """Replace the middle of a long text with an ellipsis. Its end may hold a mark."""
    half = (max_length - 1) // 2
    return text if len(text) <= max_length else f"{text[:half]}…{text[-half:]}"
