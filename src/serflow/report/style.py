"""One appearance for all figures: sizes, colors and markers."""

import itertools
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import matplotlib
from matplotlib.font_manager import get_font_names

COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.9  # inches, in a two-column paper
FONT_SIZE, TITLE_SIZE = 8.0, 8.5  # points
DPI = 200
BLUE, GOLD, RED, GRAY = "#004488", "#DDAA33", "#BB5566", "#888888"
_FALLBACK_FONTS = "Noto Sans CJK", "Noto Sans Devanagari", "Noto Sans Thai", "Arial Unicode", "WenQ"


class SeriesStyle(NamedTuple):
    color: str
    marker: str


# Paul Tol's "bright" scheme, which remains distinct with color blindness, then darker colors.
_SERIES_COLORS = (
    *("#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#999999"),
    *("#332288", "#EE7733", "#225555", "#663333"),
)
_SERIES_MARKERS = "os^DPX<>*"
EMOTION_STYLES = {
    "angry": SeriesStyle("#CC3311", "^"),
    "boredom": SeriesStyle("#997744", "P"),
    "calm": SeriesStyle("#77BBEE", "D"),
    "disgust": SeriesStyle("#117733", "X"),
    "fear": SeriesStyle("#9944BB", "v"),
    "happy": SeriesStyle("#EEAA00", "o"),
    "neutral": SeriesStyle("#888888", "s"),
    "sad": SeriesStyle("#113388", "<"),
    "surprise": SeriesStyle("#00BBAA", "*"),
}


def assign_styles(names: Iterable[str]) -> dict[str, SeriesStyle]:
    """Return a distinct combination of color and marker for each name, in order."""
    styles = map(SeriesStyle, itertools.cycle(_SERIES_COLORS), itertools.cycle(_SERIES_MARKERS))
    return dict(zip(dict.fromkeys(names), styles, strict=False))


def assign_emotion_styles(emotions: Iterable[str]) -> dict[str, SeriesStyle]:
    """Return the style of each emotion, sorted. Other classes take the unused styles."""
    names = sorted(set(emotions))
    unused = [style for name, style in EMOTION_STYLES.items() if name not in names]
    others = itertools.chain(unused, assign_styles(names).values())
    return {name: EMOTION_STYLES.get(name) or next(others) for name in names}


def use_style() -> AbstractContextManager[None]:
    """Return the context in which figures are both created and saved."""
    return matplotlib.rc_context(_build_parameters())


@cache
def _build_parameters() -> Any:
    fallback_fonts = sorted(name for name in get_font_names() if name.startswith(_FALLBACK_FONTS))
    return {
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.linewidth": 0.6,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlepad": 4,
        "axes.titlesize": TITLE_SIZE,
        "axes.titley": 1,  # an automatic position measures every tick label
        "figure.dpi": DPI,
        # STIX ships with matplotlib, matches a paper's Times, and embeds 3× as fast as DejaVu.
        "font.family": ["STIXGeneral", "DejaVu Sans", *fallback_fonts],
        "font.size": FONT_SIZE,
        "grid.color": "#E5E5E5",
        "grid.linewidth": 0.6,
        "legend.borderaxespad": 0.15,
        "legend.borderpad": 0.2,
        "legend.columnspacing": 1,
        "legend.frameon": False,
        "legend.handlelength": 1.4,
        "legend.handletextpad": 0.4,
        "legend.labelspacing": 0.2,
        "lines.linewidth": 1,
        "lines.markeredgewidth": 0.7,
        "lines.markersize": 3.5,
        "pdf.fonttype": 42,  # publishers reject Type 3 fonts
        "text.parse_math": False,  # a label with dollar signs is text
        **{f"{axis}tick.major.{key}": 2 for axis in "xy" for key in ("size", "pad")},
        **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    }
