"""Decide which column of a manifest has the paths, the emotions, and so on."""

import re
from collections.abc import Mapping
from typing import Any

from serflow.config.corpus import ColumnRole
from serflow.corpora.reader import find_split_name
from serflow.corpora.table_files import Table
from serflow.errors import UserError, format_unknown_name

REQUIRED_ROLES: tuple[ColumnRole, ...] = ("path", "emotion")
_ALIASES = {
    "path": "paths file files filename filenames filepath audio audiopath audiofile audiofilename "
    "audiofilepath wav wavpath wavfile wavfilename",
    "emotion": "emotions emo emoclass emotionlabel emotionclass label labels class category",
    "speaker": "speakers speakerid speakername spk spkid spkr spkrid actor actorid subject "
    "subjectid participant participantid clientid",
    "split": "splitset set subset partition",
    "start": "starttime startsec startseconds begin begintime offset",
    "end": "endtime endsec endseconds stop stoptime",
}
_ROLES = {name: role for role, names in _ALIASES.items() for name in [role, *names.split()]}


def is_manifest_header(header: list[str], columns: Mapping[Any, str | None]) -> bool:
    """Return whether `header` has a candidate for each required role."""
    return all(_find_candidates(role, header, columns) for role in REQUIRED_ROLES)


def assign_columns(table: Table, columns: Mapping[Any, str | None]) -> dict[str, int]:
    """Return the position in `table.header` of each role that has a column.

    Parameters
    ----------
    table
        The manifest.
    columns
        The user's header for some roles, or None for a role that is to have no column.
    """
    positions = {}
    for role in _ALIASES:
        candidates = _find_candidates(role, table.header, columns)
        if (name := columns.get(role)) and not candidates:
            raise UserError(f"columns.{role}: {format_unknown_name('column', name, table.header)}")
        if role == "split" and not name:
            candidates = [c for c in candidates if _may_be_split_column(table, c)]
        if len(candidates) > 1:
            names = " and ".join(repr(table.header[position]) for position in candidates)
            raise UserError(
                f"expected one column for {role}, found {names}. Choose one with "
                f"columns: {{{role}: {table.header[candidates[0]]}}}, or rename the other."
            )
        if candidates:
            positions[role] = candidates[0]
    for role, other_role in (("start", "end"), ("end", "start")):
        if role in positions and other_role not in {*positions, *columns}:
            raise UserError(
                f"the column {table.header[positions[role]]!r} marks segments, but there is no "
                f"column {other_role}. Add it, or ignore both with columns: {{{role}: null}}."
            )
    return positions


def _find_candidates(role: str, header: list[str], columns: Mapping[Any, str | None]) -> list[int]:
    """The user's choice comes first, then the role's own name, and then its aliases."""
    ignores_segments = any(key in columns and not columns[key] for key in ("start", "end"))
    if role in columns or (ignores_segments and role in ("start", "end")):
        return _find_positions(columns.get(role) or "", header)
    chosen = {c for name in columns.values() for c in _find_positions(name or "", header)}
    aliases = [c for c, name in enumerate(header) if _ROLES.get(_simplify_name(name)) == role]
    exact = [c for c in _find_positions(role, header) if c not in chosen]
    return exact or [c for c in aliases if c not in chosen]


def _find_positions(name: str, header: list[str]) -> list[int]:
    return [c for c, cell in enumerate(header) if name and cell.lower() == name.strip().lower()]


def _simplify_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _may_be_split_column(table: Table, position: int) -> bool:
    """A column such as `set` can mean anything, so its values decide."""
    if table.header[position].lower() == "split":
        return True
    return all(map(find_split_name, {cells[position] for _, cells in table.rows}))
