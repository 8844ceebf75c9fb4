"""A table's numbers, and its layout for readers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

MISSING = "–"


class Cell(NamedTuple):
    """A formatted number.

    Attributes
    ----------
    details
        Such as its interval: smaller text beside or under the number.
    """

    text: str
    details: tuple[str, ...] = ()
    is_bold: bool = False

    def __str__(self) -> str:
        return " ".join([self.text, *self.details])


Column = Sequence[str] | Sequence[Cell]


@dataclass
class Table:
    """One table in two forms.

    Attributes
    ----------
    data
        For the CSV file: one row per result, with the config's identifiers and full precision.
    columns
        For the page, Markdown and LaTeX: each heading with its cells. A `str` is a label.
    constants
        The label columns that were omitted because they have a single value, by heading.
    audio_urls
        If not empty, a data URL for each row, which only the page presents.
    """

    data: pd.DataFrame
    columns: list[tuple[str, Column]]
    constants: dict[str, str] = field(default_factory=dict)
    audio_urls: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[tuple[str | Cell, ...]]:
        return list(zip(*(cells for _, cells in self.columns), strict=True))

    @property
    def grouped_rows(self) -> list[tuple[str | Cell, ...]]:
        """`rows`, with the leading labels blank where they repeat the row above."""
        rows = self.rows
        result = rows[:1]
        for previous, row in pairwise(rows):
            count = 0
            while count + 1 < len(row) and isinstance(row[count + 1], str):
                if not isinstance(row[count], str) or row[count] != previous[count]:
                    break
                count += 1
            result.append(("",) * count + row[count:])
        return result


def build_table(
    data: pd.DataFrame,
    labels: Mapping[str, Sequence[str]],
    values: Mapping[str, Column],
) -> Table:
    """Lay out the columns `labels`, then `values`. Constant labels move into the caption."""
    constants = {heading: cells[0] for heading, cells in labels.items() if len({*cells}) == 1}
    if labels and len(constants) == len(labels):  # a single row keeps one label
        del constants["Model" if "Model" in labels else next(iter(labels))]
    varying = [(heading, cells) for heading, cells in labels.items() if heading not in constants]
    return Table(data, [*varying, *values.items()], constants)


def pivot_table(
    data: pd.DataFrame,
    labels: Mapping[str, Sequence[str]],
    headings: Sequence[str],
    cells: Sequence[Cell],
) -> Table:
    """Put each of `cells` in the row of its `labels` and the column of its heading.

    Rows are grouped by their leading labels, and are otherwise in order of first appearance.
    """
    keys = list(zip(*labels.values(), strict=True))
    lookup = {
        (key, heading): cell for key, heading, cell in zip(keys, headings, cells, strict=True)
    }
    prefixes = dict.fromkeys(key[: length + 1] for key in keys for length in range(len(key)))
    ranks = {prefix: rank for rank, prefix in enumerate(prefixes)}
    row_keys = sorted(set(keys), key=lambda key: [ranks[key[: i + 1]] for i in range(len(key))])
    values = {
        heading: [lookup.get((key, heading), Cell(MISSING)) for key in row_keys]
        for heading in dict.fromkeys(headings)
    }
    columns = {heading: [key[index] for key in row_keys] for index, heading in enumerate(labels)}
    return build_table(data, columns, values)


def tabulate_frame(data: pd.DataFrame) -> Table:
    """Lay out any data frame as it is."""
    columns: list[tuple[str, Column]] = []
    for name, column in data.items():
        if column.dtype.kind in "iuf":
            columns.append(
                (str(name), format_numbers(column, 1 if column.dtype.kind == "f" else 0))
            )
        else:
            columns.append((str(name), [MISSING if pd.isna(v) else str(v) for v in column]))
    return Table(data, columns)


def format_number(value: Any, decimals: int = 1, is_signed: bool = False) -> str:
    """Round half up, as a reader would: a float's own format turns 89.35 into 89.3."""
    if pd.isna(value):
        return MISSING
    with localcontext(rounding=ROUND_HALF_UP):
        text = f"{Decimal(str(value)):{'+' if is_signed else ''}z,.{decimals}f}"
    return text.replace("-", "−")


def format_numbers(values: Sequence[Any] | pd.Series, decimals: int = 1) -> list[Cell]:
    return [Cell(format_number(value, decimals)) for value in values]


def format_p_value(p: float, name: str = "") -> str:
    """Return "0.012", or "p = 0.012" for the name "p"."""
    if p < 0.001:
        return f"{name} < 0.001".strip()
    return f"{name} = {format_number(p, 3)}" if name else format_number(p, 3)


def format_interval(low: float, high: float, decimals: int = 1) -> str:
    return f"[{format_number(low, decimals)}, {format_number(high, decimals)}]"


def format_estimates(
    rows: pd.DataFrame,
    column: str,
    marks: Sequence[str] = (),
    decimals: int = 1,
    is_signed: bool = False,
    with_sd: bool = True,
) -> list[Cell]:
    """Return "value ± sd" with its interval, from `column` and its `_sd`, `_low` and `_high`."""
    parts = rows.reindex(columns=[column + suffix for suffix in ("", "_sd", "_low", "_high")])
    cells = []
    for index, (value, sd, low, high) in enumerate(parts.to_numpy(float).tolist()):
        text = format_number(value, decimals, is_signed)
        if with_sd and pd.notna(sd):
            text += f" ± {format_number(sd, decimals)}"
        details = (format_interval(low, high, decimals),) if pd.notna(low) else ()
        cells.append(Cell(text + (marks[index] if marks else ""), details))
    return cells
