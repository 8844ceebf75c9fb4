"""Tables as Markdown and LaTeX, and figures as LaTeX floats. Users' text stays text."""

import re
import textwrap
from typing import NamedTuple

from serflow.report.tables import Cell, Table

_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "\n": " ",
    }
)
_MAX_LINES_PER_FLOAT = 44
_COLUMN_POINTS, _PAGE_POINTS = 250, 510  # a two-column article's, at a scale of 0.92


class _Layout(NamedTuple):
    max_width: float  # points
    is_stacked: bool  # whether details go under their number
    label_width: int  # characters


_LAYOUTS = (
    _Layout(_COLUMN_POINTS, False, 30),
    _Layout(_COLUMN_POINTS, True, 30),
    _Layout(_COLUMN_POINTS, True, 14),
    _Layout(_PAGE_POINTS, False, 48),
    _Layout(_PAGE_POINTS, True, 48),
    _Layout(_PAGE_POINTS, True, 40),
    _Layout(_PAGE_POINTS, True, 24),
)


def format_markdown(table: Table) -> str:
    def format_cell(cell: str | Cell) -> str:
        if isinstance(cell, str):
            return escape_markdown(cell)
        text, *details = map(escape_markdown, (cell.text, *cell.details))
        return " ".join([f"**{text}**" if cell.is_bold else text, *details])

    header = [escape_markdown(heading) for heading, _ in table.columns]
    rows = [header, ["---"] * len(header), *(map(format_cell, row) for row in table.rows)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def escape_markdown(text: str) -> str:
    special = r"[\\`*|$~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])"
    entities = text.replace("&", "&amp;").replace("<", "&lt;").replace("\n", " ")
    return re.sub(special, lambda match: f"\\{match[0]}", entities)


def format_latex_table(table: Table, caption: str, name: str) -> str:
    """Return floats for booktabs and graphicx, in one column if a layout fits there."""
    layout = next((x for x in _LAYOUTS if _estimate_width(table, x) <= x.max_width), _LAYOUTS[-1])
    environment = "table" if layout.max_width == _COLUMN_POINTS else "table*"
    alignments = "".join("l" if isinstance(cells[0], str) else "c" for _, cells in table.columns)
    header = " & ".join(
        _stack_lines([*map(_escape_latex, _wrap_heading(heading, layout))], alignment, "b")
        for (heading, _), alignment in zip(table.columns, alignments, strict=True)
    )
    slack = max(0, 0.9 * layout.max_width - _estimate_width(table, layout))
    padding = min(6, 3 + slack // (2 * len(table.columns)))
    lines = []
    for index, body in enumerate(_format_bodies(table, layout)):
        lines += [
            rf"\begin{{{environment}}}[tp]\centering",
            rf"\caption{{{_escape_latex(caption)}}}\label{{tab:{name}}}"
            if index == 0
            else rf"Table~\ref{{tab:{name}}}, continued.\par",
            rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{padding:g}pt}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}{alignments}@{{}}}}",
            *(r"\toprule", header + r" \\", r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def format_latex_figure(caption: str, name: str, is_wide: bool) -> str:
    """Return a float for graphicx, which finds the PDF in the directory `figures`."""
    environment, size = (
        "figure*" if is_wide else "figure",
        r"width=\linewidth,height=0.8\textheight",
    )
    lines = [
        rf"\begin{{{environment}}}[tp]\centering",
        rf"\includegraphics[{size},keepaspectratio]{{figures/{name}.pdf}}",
        rf"\caption{{{_escape_latex(caption)}}}\label{{fig:{name}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _format_bodies(table: Table, layout: _Layout) -> list[list[str]]:
    """Return the rows of each float. A continuation repeats the labels of its first row."""
    bodies: list[list[str]] = [[]]
    line_count, has_groups = 0, any(row[0] == "" for row in table.grouped_rows)
    for full_row, row in zip(table.rows, table.grouped_rows, strict=True):
        height = max(len(_split_cell(cell, layout)) for cell in row)
        if line_count + height > _MAX_LINES_PER_FLOAT:
            line_count, row = 0, full_row
            bodies.append([])
        elif line_count and (row[0] != "" if has_groups else height > 1):
            bodies[-1].append(r"\addlinespace[2pt]")
        line_count += height
        bodies[-1].append(" & ".join(_format_latex_cell(cell, layout) for cell in row) + r" \\")
    return bodies


def _format_latex_cell(cell: str | Cell, layout: _Layout) -> str:
    if isinstance(cell, str):
        return _stack_lines([*map(_escape_latex, _split_cell(cell, layout))], "l")
    text = rf"\textbf{{{_escape_latex(cell.text)}}}" if cell.is_bold else _escape_latex(cell.text)
    lines = [text, *(rf"{{\scriptsize {_escape_latex(detail)}}}" for detail in cell.details)]
    return _stack_lines(lines, "c") if layout.is_stacked else " ".join(lines)


def _split_cell(cell: str | Cell, layout: _Layout) -> list[str]:
    if isinstance(cell, str):
        width = layout.label_width
        return textwrap.wrap(cell, width, break_long_words=width > 24, break_on_hyphens=False) or [
            ""
        ]
    return [cell.text, *cell.details] if layout.is_stacked else [str(cell)]


def _wrap_heading(heading: str, layout: _Layout) -> list[str]:
    width = 11 if layout.is_stacked else 20
    return textwrap.wrap(heading, width, break_long_words=False, break_on_hyphens=False) or [""]


def _stack_lines(lines: list[str], alignment: str, anchor: str = "t") -> str:
    if len(lines) == 1:
        return lines[0]
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"


def _estimate_width(table: Table, layout: _Layout) -> float:
    """Return points in 8-point Computer Modern."""
    total = -6.0
    for heading, cells in table.columns:
        lines = {line for cell in cells for line in _split_cell(cell, layout)}
        total += 6 + max(map(_estimate_text_width, [*lines, *_wrap_heading(heading, layout)]))
    return total


def _estimate_text_width(text: str) -> float:
    return sum(
        2.4 if c in " .,:;[]()il" else 6.2 if c.isupper() or c in "±−+m" else 4.2 for c in text
    )


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)
