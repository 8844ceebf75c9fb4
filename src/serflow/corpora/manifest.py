"""A user's table of clips."""

import math
import os
from pathlib import Path, PureWindowsPath

from serflow.audio import get_file_signature, resolve_path
from serflow.corpora.columns import REQUIRED_ROLES, assign_columns, is_manifest_header
from serflow.corpora.reader import (
    Clip,
    CorpusReader,
    Listing,
    find_split_name,
    name_metadata_columns,
)
from serflow.corpora.table_files import read_table
from serflow.corpora.times import has_decimal_commas, parse_seconds
from serflow.errors import UserError, format_truncated_list


def is_manifest(source: Path) -> bool:
    return source.is_file() and source.suffix.lower() != ".zip"


class ManifestReader(CorpusReader):
    """One row per clip. A clip's id is its path relative to the audio directory."""

    def list_clips(self, source: Path) -> Listing:
        columns = self.config.columns
        expected_header = " and ".join(columns.get(role) or role for role in REQUIRED_ROLES)
        table = read_table(source, lambda row: is_manifest_header(row, columns), expected_header)
        try:
            positions = assign_columns(table, columns)
        except UserError as error:
            raise UserError(f"{source}: {error}") from error
        others = [c for c, name in enumerate(table.header) if name and c not in positions.values()]
        metadata_names = name_metadata_columns([table.header[position] for position in others])
        listing = Listing(problems=table.problems)
        listing.columns = {role: table.header[position] for role, position in positions.items()}
        rows = [{role: cells[c] for role, c in positions.items()} for _, cells in table.rows]
        directory = self.config.audio_directory or _find_audio_directory(source, rows)
        if directory not in (self.config.audio_directory, source.parent):
            listing.notes.append(f"The manifest's paths start in {directory}.")
        times = (row[role] for row in rows for role in ("start", "end") if role in row)
        decimal_comma = has_decimal_commas(times)
        for (line, cells), row in zip(table.rows, rows, strict=True):
            metadata = {name: cells[c] for name, c in zip(metadata_names, others, strict=True)}
            try:
                listing.clips.append(_parse_row(row, directory, metadata, decimal_comma))
            except UserError as error:
                listing.problems.append(f"line {line}: {error}")
        return listing


def _parse_row(
    row: dict[str, str], directory: Path, metadata: dict[str, str], decimal_comma: bool
) -> Clip:
    if blank_roles := [role for role in REQUIRED_ROLES if not row[role]]:
        cells = [cell for cell in (*row.values(), *metadata.values()) if cell]
        raise UserError(f"no {' or '.join(blank_roles)} in {cells}")
    if "\0" in row["path"]:
        raise UserError(f"expected a path without NUL characters, found {row['path']!r}")
    split = find_split_name(row["split"]) if row.get("split") else ""
    if split is None:
        raise UserError(f"expected the split train, validation or test, found {row['split']!r}")
    path = _locate_file(directory, row["path"])
    clip_id, start, end = os.path.relpath(path, directory), 0.0, math.inf
    if "start" in row or "end" in row:
        start = parse_seconds(row.get("start", ""), start, decimal_comma)
        end = parse_seconds(row.get("end", ""), end, decimal_comma)
        if not 0 <= start < end:
            raise UserError(
                "expected 0 <= start < end, as seconds such as 1234.5 or as HH:MM:SS.f, found "
                f"{row.get('start', '')!r} and {row.get('end', '')!r}"
            )
        if (start, end) != (0, math.inf):
            clip_id += f"@{start:.10g}-{end:.10g}"
    speaker = row.get("speaker", "")
    return Clip(clip_id, resolve_path(path), row["emotion"], speaker, split, start, end, metadata)


def _locate_file(directory: Path, text: str) -> Path:
    """Relative paths start in `directory`. `C:\\...` is found by its longest tail there."""
    if (":" in text or text.startswith(("\\", "//"))) and PureWindowsPath(text).drive:
        parts = PureWindowsPath(text).parts
        tails = (directory.joinpath(*parts[start:]) for start in range(1, len(parts)))
        return next((tail for tail in tails if _is_present(tail)), Path(text))
    return directory / os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111


def _is_present(path: Path) -> bool:
    return bool(get_file_signature(resolve_path(path)))


def _find_audio_directory(manifest_path: Path, rows: list[dict[str, str]]) -> Path:
    """Return the manifest's directory, or else the one adjacent directory that has every file."""
    directory, names = manifest_path.parent, [row["path"] for row in rows if row["path"]]
    if not names or any(_is_present(_locate_file(directory, name)) for name in names):
        return directory
    parent = Path(os.path.normpath(directory / ".."))
    candidates = {
        path.resolve(): path
        for path in (parent, *sorted(directory.glob("*/")), *sorted(parent.glob("*/")))
        if all(_is_present(_locate_file(path, name)) for name in names)
    }
    if len(candidates) == 1:
        return next(iter(candidates.values()))
    actual = format_truncated_list([*map(str, candidates.values())])
    raise UserError(
        f"{manifest_path}: expected its files, such as {names[0]}, in {directory}, found "
        f"{f'them in each of {actual}' if candidates else 'none'}. Set audio_directory."
    )
