"""Grids of panels. Margins come from font metrics: a layout engine would double the time."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from pypdfium2 import PdfDocument

from serflow.report.labels import format_mark_notes
from serflow.report.style import COLUMN_WIDTH, DPI, FONT_SIZE, PAGE_WIDTH, TITLE_SIZE
from serflow.storage.atomic import write_atomically

FIGURE_FORMATS = ("pdf", "png")
AXIS_LEGEND_COLUMN_COUNT = 3
_POINTS_PER_INCH = 72
_LINE_HEIGHT, _GAP, _TICK_LENGTH = 10, 7, 5  # points


class PanelGrid:
    """A figure with one panel per title. Draw on `axes`, then call `finish_figure`.

    Parameters
    ----------
    titles
        In reading order. Each is wrapped to its panel.
    panel_height
        In inches, without the labels.
    column_count
        The maximum number of panels per row.
    width
        In inches. By default a column for one panel per row, and else a page.
    """

    def __init__(
        self,
        titles: Sequence[str],
        panel_height: float = 1.5,
        column_count: int = 2,
        width: float | None = None,
    ) -> None:
        self._column_count = min(column_count, len(titles))
        width = width or (COLUMN_WIDTH if self._column_count == 1 else PAGE_WIDTH)
        self._width, self._panel_height = width * _POINTS_PER_INCH, panel_height * _POINTS_PER_INCH
        self._titles, self.figure = titles, Figure()
        self.axes = [self.figure.add_axes((0, 0, 1, 1), label=str(i)) for i in range(len(titles))]
        for ax in self.axes:
            for axis in ax.xaxis, ax.yaxis:
                axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))

    @property
    def cell_width(self) -> float:
        """In points: the width of a panel with its labels."""
        return self._width / self._column_count

    def finish_figure(self, legend: Mapping[str, Artist] | None = None) -> Figure:
        """Add a legend above, by default of the labeled artists, and explain the marks below."""
        if legend is None:
            pairs = (zip(*ax.get_legend_handles_labels(), strict=True) for ax in self.figure.axes)
            legend = {label: handle for pair in pairs for handle, label in pair}
        texts = [*self._titles, *legend]
        for ax in self.figure.axes:
            texts += [*_get_tick_labels(ax.xaxis), *_get_tick_labels(ax.yaxis), ax.get_ylabel()]
            texts += [ax.get_xlabel(), *map(Text.get_text, ax.texts)]
            texts += ax.get_legend_handles_labels()[1]
        notes = wrap_text(format_mark_notes("".join(texts)), self._width, FONT_SIZE - 1)
        height = self._place_panels(self._add_legend(legend), _measure_height(notes) + 2)
        self.figure.set_size_inches(self._width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
        if notes:
            self.figure.text(0.005, 2 / height, notes, va="bottom", size=FONT_SIZE - 1)
        return self.figure

    def _add_legend(self, entries: Mapping[str, Artist]) -> float:
        if not entries:
            return 0
        labels = [wrap_text(label, self._width - 20) for label in entries]
        widths = [measure_text(label) + 2.9 * FONT_SIZE for label in labels]
        for row_count in range(1, len(labels) + 1):
            count = math.ceil(len(labels) / row_count)
            starts = [
                i * (len(labels) // count) + min(i, len(labels) % count) for i in range(count)
            ]
            ends = [*starts[1:], len(labels)]
            if sum(max(widths[a:b]) for a, b in zip(starts, ends, strict=True)) <= self._width:
                break
        self.figure.legend(entries.values(), labels, loc="upper center", ncols=count)
        return 4 + _LINE_HEIGHT * (row_count + sum(label.count("\n") for label in labels))

    def _place_panels(self, top: float, bottom: float) -> float:
        """Position the panels, and return the figure's height in points."""
        count, twins = self._column_count, self.figure.axes[len(self.axes) :]
        rows = [self.axes[start : start + count] for start in range(0, len(self.axes), count)]
        lefts = [max(map(_measure_left_margin, self.axes[i::count])) + 2 for i in range(count)]
        right = _GAP + max(map(_measure_left_margin, twins), default=0)
        width = max(20, (self._width - sum(lefts)) / count - right)
        for ax, title in zip(self.axes, self._titles, strict=True):
            ax.set_title(wrap_text(title, width + 2 * _GAP - 2, TITLE_SIZE), linespacing=1.15)
            ax.set_xlabel(wrap_text(ax.get_xlabel(), width + 2 * _GAP - 2))
        tops = [max(_measure_height(ax.get_title()) for ax in row) + 6 for row in rows]
        bottoms = [max(map(_measure_bottom_margin, row)) + 2 for row in rows]
        height = top + sum(tops) + len(rows) * self._panel_height + sum(bottoms) + bottom
        y = height - top
        for row, row_top, row_bottom in zip(rows, tops, bottoms, strict=True):
            x, y = 0.0, y - row_top - self._panel_height
            for ax, left in zip(row, lefts, strict=False):
                box = (x + left) / self._width, y / height, width / self._width
                ax.set_position((*box, self._panel_height / height))
                offset = _measure_tick_width(ax.yaxis) + _TICK_LENGTH + 1
                ax.yaxis.set_label_coords(-offset / width, 0.5)
                ax.xaxis.set_label_coords(0.5, -_measure_tick_height(ax) / self._panel_height)
                x += left + width + right
            y -= row_bottom
        return height


def save_figure(figure: Figure, stem: Path) -> None:
    """Write `stem` with each suffix of `FIGURE_FORMATS`."""
    with write_atomically(Path(f"{stem}.pdf")) as path:
        figure.savefig(path, metadata={"CreationDate": None})
    # Rasterizing the PDF takes a quarter of the time that drawing the figure again would.
    with (
        closing(PdfDocument(f"{stem}.pdf")) as document,
        write_atomically(Path(f"{stem}.png")) as path,
    ):
        image = document[0].render(scale=DPI / _POINTS_PER_INCH).to_pil()
        image.save(path, compress_level=3, dpi=(DPI, DPI))


def measure_text(text: str, size: float = FONT_SIZE) -> float:
    """Return the width of the longest line in points."""
    return size * max(sum(map(_measure_character, line)) for line in text.split("\n"))


def wrap_text(text: str, width: float, size: float = FONT_SIZE) -> str:
    """Break `text` into lines of at most `width` points, preferably at its last comma."""
    for wrapped in text, ",\n".join(text.rsplit(", ", 1)):
        if measure_text(wrapped, size) <= width:
            return wrapped
    wrapped, length = text, len(text)
    while length > 4 and measure_text(wrapped, size) > width:
        length -= 1
        wrapped = textwrap.fill(text, length, break_on_hyphens=False)
    return wrapped


@lru_cache(maxsize=4096)
def _measure_character(character: str) -> float:
    font = FontProperties(size=1)
    with_character, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return with_character - without


def _get_tick_labels(axis: Axis) -> list[str]:
    return axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))


def _measure_tick_width(axis: Axis) -> float:
    return max(map(measure_text, _get_tick_labels(axis)), default=0)


def _measure_height(text: str) -> float:
    return _LINE_HEIGHT * len(text.splitlines())


def _measure_tick_height(ax: Axes) -> float:
    if angle := math.radians(ax.xaxis.get_tick_params().get("rotation", 0)):
        return _TICK_LENGTH + 5 + math.sin(angle) * _measure_tick_width(ax.xaxis)
    return _TICK_LENGTH + max(map(_measure_height, _get_tick_labels(ax.xaxis)), default=0)


def _measure_left_margin(ax: Axes) -> float:
    return _measure_tick_width(ax.yaxis) + _TICK_LENGTH + _measure_height(ax.get_ylabel())


def _measure_bottom_margin(ax: Axes) -> float:
    margin = _measure_tick_height(ax) + _measure_height(ax.get_xlabel())
    if (legend := ax.get_legend()) and not ax.get_xticks().size:  # it replaces the x axis
        margin += _LINE_HEIGHT * math.ceil(len(legend.texts) / AXIS_LEGEND_COLUMN_COUNT)
    return margin
