"""Apply `filter` and `label_map`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from serflow.corpora.labels import normalize_emotion, normalize_text
from serflow.corpora.reader import RENAMED_PREFIX, find_split_name
from serflow.errors import UserError, format_unknown_name

_UNFILTERED_COLUMNS = {"path", "duration", "rate", "audio", "start", "end", "copy_group"}


def match_filter(
    clips: pd.DataFrame, conditions: Mapping[str, list[str]], headers: Mapping[str, str]
) -> np.ndarray:
    """Return whether each clip has one of the listed values in every listed column.

    Parameters
    ----------
    clips
        An index, with or without the columns that require decoding.
    conditions
        The config's `filter`. Letter case is ignored in names and values.
    headers
        The manifest's header for columns that have another name in the index.
    """
    valid_columns = [column for column in clips if column not in _UNFILTERED_COLUMNS]
    columns = {column.removeprefix(RENAMED_PREFIX).lower(): column for column in valid_columns}
    columns |= {header.lower(): role for role, header in headers.items() if role in valid_columns}
    columns |= {column.lower(): column for column in valid_columns}
    is_kept = np.ones(len(clips), bool)
    for name, values in conditions.items():
        if (column := columns.get(name.lower())) is None:
            raise UserError(f"filter: {format_unknown_name('column', name, valid_columns)}")
        keys = {value: _build_filter_key(value, column) for value in clips[column].unique()}
        selected_keys = {_build_filter_key(value, column): value for value in values}
        if unknown_keys := sorted({*selected_keys} - {*keys.values()}):
            message = format_unknown_name("value", selected_keys[unknown_keys[0]], sorted(keys))
            raise UserError(f"filter.{name}: {message}")
        is_kept &= clips[column].isin([v for v in keys if keys[v] in selected_keys]).to_numpy()
    if not is_kept.any():
        raise UserError(f"filter: no clip meets all of its conditions on {', '.join(conditions)}")
    return is_kept


def resolve_label_map(
    classes: list[str], label_map: Mapping[str, str | None], defaults: Mapping[str, str | None]
) -> dict[str, str | None]:
    """Return the new name of each class, or None to drop it.

    Parameters
    ----------
    classes
        The classes before any filter, so that a filter does not invalidate `label_map`.
    label_map
        The user's map. It takes precedence over `defaults`, and also applies to their results.
    defaults
        The standard task of a built-in corpus.
    """
    changes = {
        normalize_emotion(name): None if new_name is None else normalize_emotion(new_name)
        for name, new_name in label_map.items()
    }
    valid_names = sorted({*classes, *filter(None, defaults.values())})
    for name, new_name in changes.items():
        if name not in valid_names:
            raise UserError(f"label_map: {format_unknown_name('class', name, valid_names)}")
        if new_name == "":
            raise UserError(f"label_map.{name}: expected a class name or null, found ''")
    names = {name: name if name in changes else defaults.get(name, name) for name in classes}
    return {name: target and changes.get(target, target) for name, target in names.items()}


def _build_filter_key(value: str, column: str) -> str:
    if column == "split":
        return find_split_name(value) or value
    return normalize_text(value) if column == "id" else normalize_emotion(value)
