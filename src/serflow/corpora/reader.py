"""The interface of a corpus layout: which clips a source lists, before any audio is decoded."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import pandas as pd

from serflow.audio import find_audio_files
from serflow.config.corpus import CorpusConfig
from serflow.corpora.index import COPY_GROUP, INDEX_COLUMNS, SEGMENT_COLUMNS, SOURCE_CORPUS
from serflow.corpora.labels import normalize_text
from serflow.corpora.table_files import MAX_ROW_COUNT
from serflow.errors import UserError

RENAMED_PREFIX = "manifest_"
_RESERVED_COLUMNS = {
    *(*INDEX_COLUMNS, *SEGMENT_COLUMNS, COPY_GROUP, SOURCE_CORPUS),
    *("corpus", "model", "protocol", "selection", "condition", "seed", "fold", "predicted"),
}
_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "devel", "development"], "validation"),
    **dict.fromkeys(["test", "testing", "test1"], "test"),
}


class Clip(NamedTuple):
    """A file, or its segment from `start` to `end` in seconds. Labels are as written."""

    id: str
    path: Path
    emotion: str
    speaker: str = ""
    split: str = ""
    start: float = 0.0
    end: float = math.inf
    metadata: Mapping[str, str] = MappingProxyType({})


@dataclass
class Listing:
    """What a source lists.

    Attributes
    ----------
    clips
        In any order, possibly with repeats.
    problems
        Messages that reject the corpus. They are reported together with the unreadable files.
    excluded
        The reason, by id or relative path, for each audio file that is not in `clips`.
    notes
        Sentences on how the source was interpreted.
    columns
        The manifest's header for each of path, emotion, speaker, split, start and end.
    """

    clips: list[Clip] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)


class CorpusReader(ABC):
    """Lists the clips of one layout. A built-in corpus also sets the class attributes."""

    display_name: ClassVar[str] = ""
    speech: ClassVar[str] = ""
    """The kind of speech and its speakers, as a noun phrase."""
    terms: ClassVar[str] = ""
    """Sentences on the authors, the license, and how to obtain the corpus."""
    citation: ClassVar[str] = ""
    """A BibTeX entry."""
    speaker_folds: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """The test speakers of each published fold."""
    label_map: ClassVar[Mapping[str, str | None]] = {}
    """The corpus's standard task. The user's `label_map` overrides it class by class."""
    splits_near_copies: ClassVar[bool] = False
    """Whether folds keep only exact copies together, to compare with published scores."""
    excludes_conflicts: ClassVar[bool] = False
    """Whether to exclude identical clips with different labels, and not reject the corpus."""

    def __init__(self, config: CorpusConfig) -> None:
        self.config = config

    @abstractmethod
    def list_clips(self, source: Path) -> Listing:
        """List the clips of `source`: an existing directory, zip file or manifest."""

    def count_recognized_files(self, source: Path, paths: list[Path]) -> int:
        """Return how many of the audio files `paths` in `source` belong to this built-in corpus."""
        return 0

    def load_table(self) -> pd.DataFrame | None:
        """Return the verification table, which has a row of the index for each known clip."""
        return None


def list_audio_files(source: Path) -> list[Path]:
    """List the audio files in a directory or zip file, of which there must be some."""
    paths = find_audio_files(source)
    if not 0 < len(paths) <= MAX_ROW_COUNT:
        raise UserError(
            f"{source}: expected 1 to {MAX_ROW_COUNT:,} audio files, found {len(paths):,}"
        )
    return paths


def find_split_name(text: str) -> str | None:
    """Return train, validation, test, a further test set such as test2, or None for other text."""
    name = normalize_text(text).lower()
    return name if re.fullmatch("test[2-9]", name) else _SPLIT_NAMES.get(name)


def name_metadata_columns(header: list[str]) -> list[str]:
    """Return distinct names that collide with no column of the index or of predictions.csv."""
    names: list[str] = []
    for name in header:
        if name.lower() in _RESERVED_COLUMNS or name.startswith("p_"):
            name = RENAMED_PREFIX + name
        while name in names:
            name += "_"
        names.append(name)
    return names
