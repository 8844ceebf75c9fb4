"""CSV files in which users' text stays text, also in a spreadsheet."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from serflow.storage.atomic import write_text

if TYPE_CHECKING:  # `serflow predict` starts faster without pandas
    import pandas as pd

# A spreadsheet evaluates a cell that starts like this, unless an apostrophe comes first.
_FORMULA_START = re.compile(r"^(?=[=@'\t\r]|[+-](?![\d.]*$))")
_ESCAPE = re.compile("^'")
_TEXT_COLUMNS = "id path emotion speaker predicted split audio corpus model protocol"


def escape_formula(text: str) -> str:
    return _FORMULA_START.sub("'", text)


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Format `table` with six significant digits, and with formulas escaped."""
    escaped = _replace_in_text(table, _FORMULA_START, "'")
    return escaped.to_csv(header=header, index=False, float_format="%.6g", lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, to_csv(table))


def read_csv(path: Path | str | TextIO, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read a CSV file that serflow wrote, and remove the escapes of formulas.

    Parameters
    ----------
    path
        The file, which may be compressed.
    text_columns
        Columns to read as text, besides ids, labels and names. The speaker "03" and the
        emotion "NA" keep their spelling, and an empty cell is "".
    """
    import pandas as pd

    types = dict.fromkeys([*_TEXT_COLUMNS.split(), *text_columns], "str")
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    blanks = {name: "" for name in types if name in table and table[name].hasnans}
    return _replace_in_text(table.fillna(blanks) if blanks else table, _ESCAPE, "")


def _replace_in_text(
    table: pd.DataFrame, pattern: re.Pattern[str], replacement: str
) -> pd.DataFrame:
    def replace_text(value: object) -> object:
        return pattern.sub(replacement, value) if isinstance(value, str) else value

    def is_match(value: object) -> bool:
        return isinstance(value, str) and bool(pattern.match(value))

    table = table.copy(deep=False)
    for name, dtype in table.dtypes.items():
        if dtype.kind == "O" and any(map(is_match, table[name].unique().tolist())):
            table[name] = table[name].map(replace_text)
    return table.rename(columns=replace_text) if any(map(is_match, table.columns)) else table
