"""Write a report item's files."""

import base64
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from serflow.report.items.base import ReportItem
from serflow.report.labels import format_mark_notes
from serflow.report.markup import (
    escape_markdown,
    format_latex_figure,
    format_latex_table,
    format_markdown,
)
from serflow.report.panels import FIGURE_FORMATS, save_figure
from serflow.report.style import COLUMN_WIDTH, DPI
from serflow.report.tables import Table, tabulate_frame
from serflow.storage.atomic import write_text
from serflow.storage.tables import write_csv


@dataclass(eq=False)
class SavedItem:
    """What the page needs of an item. `paths` are relative, without a suffix."""

    paths: list[str]
    caption: str
    is_main: bool
    table: Table | None = None
    png_base64: str = ""
    width_inches: float = 0


def save_item(item: ReportItem, names: Sequence[str], output_directory: Path) -> SavedItem:
    """Write `item` under each of `names`, into tables/ or figures/."""
    directory, content = output_directory / item.directory_name, item.content
    if isinstance(content, pd.DataFrame):
        content = tabulate_frame(content)
    paths = [f"{item.directory_name}/{name}" for name in names]
    saved = SavedItem(paths, format_caption(item.caption, content), item.is_main)
    if isinstance(content, Table):
        markdown = f"{format_markdown(content)}\n{escape_markdown(saved.caption)}\n"
        for name in names:
            write_csv(directory / f"{name}.csv", content.data)
            write_text(directory / f"{name}.md", markdown)
            write_text(directory / f"{name}.tex", format_latex_table(content, saved.caption, name))
        return replace(saved, table=replace(content, data=pd.DataFrame()))

    stems = [directory / name for name in names]
    if isinstance(content, Figure):
        save_figure(content, source := stems.pop(0))
    else:
        source = content
    for stem in stems:
        for suffix in FIGURE_FORMATS:
            shutil.copyfile(f"{source}.{suffix}", f"{stem}.{suffix}")
    with Image.open(png_path := Path(f"{source}.png")) as image:
        width = image.width / DPI
    for name in names:
        latex = format_latex_figure(saved.caption, name, is_wide=width > 1.2 * COLUMN_WIDTH)
        write_text(directory / f"{name}.tex", latex)
    png_base64 = base64.b64encode(png_path.read_bytes()).decode()
    return replace(saved, png_base64=png_base64, width_inches=width)


def format_caption(caption: str, content: Table | Figure | Path) -> str:
    """Append a table's constant columns, and the explanation of the marks."""
    cells = ""
    if isinstance(content, Table):
        caption += "".join(
            f" {heading.strip()}: {value}." for heading, value in content.constants.items()
        )
        cells = str(content.columns)
    return " ".join(f"{caption} {format_mark_notes(caption + cells)}".split())
