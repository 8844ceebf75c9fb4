"""Errors that the user can correct. Commands print them as a message, without a traceback."""

import difflib
from collections.abc import Iterable, Sequence

_MIN_SIMILARITY = 0.7
_MAX_LISTED_NAMES = 40


class UserError(Exception):
    """Invalid input: a file, a config value or a command-line argument."""


def format_unknown_name(kind: str, name: str, valid_names: Iterable[str]) -> str:
    """Suggest the closest valid name, or list the valid names if none is close."""
    names = list(valid_names)
    message = f"unknown {kind} {name[:80]!r}"
    if closest := difflib.get_close_matches(name[:80].lower(), names, n=1, cutoff=_MIN_SIMILARITY):
        return f"{message}; did you mean {closest[0]!r}?"
    return f"{message}; expected one of {format_truncated_list(names, _MAX_LISTED_NAMES)}"


def format_truncated_list(names: Sequence[str], max_count: int = 5) -> str:
    """Join the first `max_count` names, and give the count of the others."""
    remainder = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + remainder


def raise_if_problems(subject: object, problems: Sequence[str]) -> None:
    """Raise one `UserError` that lists all `problems` of `subject`, if there are any."""
    if len(problems) == 1:
        raise UserError(f"{subject}: {problems[0]}")
    if problems:
        raise UserError("\n  ".join([f"{subject}: {len(problems)} problems", *problems]))
