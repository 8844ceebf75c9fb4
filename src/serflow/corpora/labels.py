"""Give one spelling to each emotion, speaker and group."""

import re
import unicodedata
from collections.abc import Iterable

from serflow.errors import UserError, format_truncated_list

_MISSING_VALUES = {"", "unknown", "unk", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-"}
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0*")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+")
_INSIGNIFICANT_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)|\.0+$")
_SYNONYMS = {
    "angry": ["anger", "ang"],
    "boredom": ["bored"],
    "calm": ["calmness"],
    "contempt": ["contemptuous"],
    "disgust": ["disgusted", "dis"],
    "excited": ["excitement", "exc"],
    "fear": ["fearful", "afraid", "scared", "fea"],
    "frustrated": ["frustration", "fru"],
    "happy": ["happiness", "joy", "joyful", "hap"],
    "neutral": ["neutrality", "neu"],
    "sad": ["sadness"],
    "surprise": ["surprised", "pleasant surprise", "pleasant surprised", "sur"],
}
_CANONICAL_NAMES = {name: key for key, names in _SYNONYMS.items() for name in [key, *names]}


def normalize_text(text: str) -> str:
    """Apply Unicode NFKC, and reduce whitespace to single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def normalize_emotion(text: str) -> str:
    """Return `text` in lower case, with a whole number such as "2.0" as "2"."""
    name = normalize_text(text).lower()
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(name)) else name


def unify_emotions(values: Iterable[str]) -> dict[str, str]:
    """Map each distinct value to its class.

    Values that differ only in case, quotes or final punctuation, get the shortest spelling.

    Raises
    ------
    UserError
        If a value is a fractional number, and so a rating.
    """
    names = {value: normalize_emotion(value) for value in values}
    if ratings := sorted({name for name in names.values() if _FRACTION.fullmatch(name)}):
        raise UserError(
            f"expected class names or integer codes as emotions, found the fractional ratings "
            f"{format_truncated_list(ratings)}. Give a column of classes with columns.emotion"
        )
    keys = {name: _INSIGNIFICANT_ZEROS.sub("", _simplify_text(name)) for name in names.values()}
    classes: dict[str, str] = {}
    for name in sorted(keys, key=lambda name: (len(name), name)):
        classes.setdefault(keys[name], name)
    return {value: classes[keys[name]] for value, name in names.items()}


def unify_identifiers(values: Iterable[str], column: str) -> dict[str, str]:
    """Map each distinct speaker or group to its first spelling, or to "" if it means "missing".

    Raises
    ------
    UserError
        If two values, such as "03" and "3", may or may not be the same.
    """
    missing_values = _MISSING_VALUES | {"none"} if column == "speaker" else _MISSING_VALUES
    identifiers, spellings, collisions = {}, dict[str, str](), {}
    for value in dict.fromkeys(values):
        text = normalize_text(value)
        if text.casefold() in missing_values:
            identifiers[value] = ""
            continue
        first = spellings.setdefault(_INSIGNIFICANT_ZEROS.sub("", _simplify_text(text)), text)
        if _simplify_text(first) != _simplify_text(text):
            collisions[f"{first!r} and {text!r}"] = True
        identifiers[value] = first
    if collisions:
        raise UserError(
            f"expected one spelling of each {column}, found {format_truncated_list([*collisions])}"
            ". Use the same spelling, or distinct names if they differ"
        )
    return identifiers


def is_missing(value: str) -> bool:
    """Return whether `value` is blank, or a placeholder such as "NA"."""
    return value.strip().casefold() in _MISSING_VALUES


def find_canonical_emotion(name: str) -> str | None:
    """Return the built-in corpora's name of an English emotion word, or None for other text."""
    return _CANONICAL_NAMES.get(normalize_emotion(name).replace("_", " "))


def find_emotion_word(name: str) -> str | None:
    """Return the emotion that a word of `name` denotes, such as "sad" for "OAF_Sadness"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return next(filter(None, map(find_canonical_emotion, words)), None)


def _simplify_text(text: str) -> str:
    """Remove case, unprintable characters, enclosing quotes or asterisks, and final punctuation."""
    visible = "".join(char for char in text.casefold() if char.isprintable())
    return visible.strip("\"'* ").rstrip(".,;:!。 ") or text
