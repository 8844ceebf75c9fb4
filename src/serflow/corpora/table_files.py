"""Read a user's CSV, TSV, JSON Lines or .xlsx file as rows of text."""

import csv
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from serflow.corpora.labels import normalize_text
from serflow.errors import UserError

MAX_ROW_COUNT = 1_000_000
_MAX_HEADER_LINE = 50
_SEPARATORS = ",;\t|"

Row = tuple[int, list[str]]  # the line number, and the cells
HeaderTest = Callable[[list[str]], bool]


@dataclass
class Table:
    """A header, rows of its length, and a message for each row that could not be read."""

    header: list[str]
    rows: list[Row] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_table(path: Path, is_header: HeaderTest, expected_header: str) -> Table:
    """Read a table. Title lines, empty rows and repeats of the header are skipped.

    Parameters
    ----------
    path
        Its suffix selects JSON Lines or a workbook. Any other file is delimited text in UTF-8.
    is_header
        Tells whether a row's cells are the header. It decides the separator and the sheet.
    expected_header
        The required columns, for the error message.
    """
    readers = {".jsonl": _read_json_lines, ".ndjson": _read_json_lines, ".xlsx": _read_workbook}
    read_tables = readers.get(path.suffix.lower(), _read_delimited_text)
    first_rows: list[list[str]] = []

    def test_header(names: list[str]) -> bool:
        if any(names) and not first_rows:
            first_rows.append(names)
        return is_header(names)

    try:
        if (table := read_tables(path, test_header)) is not None:
            return table
    except OSError as error:
        raise UserError(f"{path}: {(error.strerror or str(error)).lower()}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: expected UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise UserError(f"{path}: not valid CSV, perhaps an unclosed quote: {error}") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    actual = repr(",".join(first_rows[0])[:200]) if first_rows else "an empty file"
    raise UserError(f"{path}: expected a header with {expected_header}, found {actual}")


def _read_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(itertools.islice(file, MAX_ROW_COUNT + _MAX_HEADER_LINE))
    _check_row_count(len(lines) - 1)
    return lines


def _check_row_count(row_count: int) -> None:
    if row_count > MAX_ROW_COUNT:
        raise UserError(f"has more than the limit of {MAX_ROW_COUNT:,} rows")


def _read_delimited_text(path: Path, is_header: HeaderTest) -> Table | None:
    lines = _read_lines(path)
    for number, line in enumerate(lines[:_MAX_HEADER_LINE], start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if is_header(header := [*map(normalize_text, cells)]):
                return _build_table(header, _parse_rows(lines, number, separator))
    return None


def _parse_rows(lines: list[str], header_line: int, separator: str) -> Iterator[Row]:
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        line = header_line + reader.line_num
        if any("\n" in cell.strip() and cell.count(separator) > 1 for cell in cells):
            raise csv.Error(f"a cell that ends on line {line} contains whole rows")
        yield line, cells


def _read_json_lines(path: Path, is_header: HeaderTest) -> Table | None:
    records = {}
    for number, line in enumerate(_read_lines(path), start=1):
        try:
            # Numbers stay as they are written, so that an id of 20 digits or "1.10" is unchanged.
            record = json.loads(line, parse_float=str, parse_int=str) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f"line {number}: expected a JSON object, found {line.strip()[:80]!r}")
        records[number] = record
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    if not is_header(header := [*map(normalize_text, keys)]):
        return None
    rows = ((n, [_format_cell(record.get(key)) for key in keys]) for n, record in records.items())
    return _build_table(header, rows)


def _read_workbook(path: Path, is_header: HeaderTest) -> Table | None:
    from python_calamine import CalamineError, CalamineWorkbook

    tables = {}
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=True)
                for name in workbook.sheet_names
            ]
    except CalamineError as error:
        raise UserError(f"expected an .xlsx workbook; the reader says: {error}") from error
    for sheet in sheets:
        _check_row_count(sheet.height - 1)
        values = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
            for row in values[top : bottom + 1] if left == right else []:
                row[left : left + 1] = values[top][left : left + 1]  # one value for several rows
        rows = enumerate(([*map(_format_cell, row)] for row in values), start=1)
        for _, cells in itertools.islice(rows, _MAX_HEADER_LINE):
            if is_header(header := [*map(normalize_text, cells)]):
                tables[sheet.name] = _build_table(header, rows)
                break
    if len(tables) > 1:
        raise UserError(f"expected one sheet with these columns, found {', '.join(tables)}")
    return next(iter(tables.values()), None)


def _format_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # a workbook has no integer type
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _build_table(header: list[str], rows: Iterable[Row]) -> Table:
    table, width = Table(header), len(header)
    lowercase_header = [name.lower() for name in header]
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        if any(cells[width:]):
            table.problems.append(
                f"line {line}: expected {width} cells, found {len(cells)}; "
                "quote cells with separators"
            )
        elif any(cells) and [cell.lower() for cell in cells] != lowercase_header:
            table.rows.append((line, cells[:width] + [""] * (width - len(cells))))
    return table
