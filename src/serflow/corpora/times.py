"""Parse the start and end times of segments."""

import math
import re
from collections.abc import Iterable

import pandas as pd

from serflow.corpora.labels import is_missing

_CLOCK_TIME = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_THOUSANDS_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Return whether a cell has a comma that cannot be a thousands separator."""
    return any(_DECIMAL_COMMA.fullmatch(c) and not _THOUSANDS_COMMA.fullmatch(c) for c in cells)


def parse_seconds(text: str, default: float, decimal_comma: bool) -> float:
    """Parse seconds, `[HH:]MM:SS.f` or a pandas timedelta. Return NaN for any other text.

    Parameters
    ----------
    text
        A cell of the manifest.
    default
        The result for a blank cell or "NaT".
    decimal_comma
        Whether "1,234" is 1.234. Otherwise it is ambiguous, and so invalid.
    """
    if is_missing(text) or text.lower() == "nat":
        return default
    if match := _CLOCK_TIME.fullmatch(text):
        days, hours, minutes, seconds = (float(g.replace(",", ".")) for g in match.groups("0"))
        return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 9)
    if decimal_comma:
        text = text.replace(",", ".")
    try:
        return float(text)
    except ValueError:
        pass
    try:
        return math.nan if "," in text else pd.Timedelta(text) / pd.Timedelta(seconds=1)
    except (ValueError, OverflowError):
        return math.nan
