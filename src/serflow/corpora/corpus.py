"""A loaded corpus: its index, and the metadata that protocols and reports need."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from serflow.corpora.grouping import merge_groupings
from serflow.corpora.index import COPY_GROUP, INDEX_COLUMNS, SEGMENT_COLUMNS


@dataclass(frozen=True, eq=False)
class Corpus:
    """The clips of a corpus, with their labels.

    Attributes
    ----------
    name, display_name
        The key in the config, and the name in tables and figures.
    index
        One row per clip, sorted by `id`, after `filter` and `label_map`. `serflow.corpora.index`
        describes the columns.
    source_index
        The same before `label_map`: the clips whose features are extracted.
    excluded
        The `id` and `reason` of each clip or file that is not in `index`.
    alteration
        A sentence if the samples of a built-in corpus differ from the original's.
    notes
        Sentences to log when a run starts.
    citation
        BibTeX, if the corpus is built in.
    description
        The kind of speech and the terms of use, if the corpus is built in.
    speaker_folds
        The test speakers of each published fold, if there are any.
    splits_near_copies
        Whether folds keep only exact copies together. The audit still counts near copies.
    speaker_origins
        For each speaker, the source that names it and its name there. These compare across corpora.
    columns
        The manifest's header for each of path, emotion, speaker, split, start and end.
    integrity_errors
        The clips of a built-in layout that are missing or have another duration.
    fingerprints
        For each value of the column `audio`, its fingerprint in Base64, if it has been decoded.
    """

    name: str
    display_name: str
    index: pd.DataFrame
    source_index: pd.DataFrame
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["id", "reason"]))
    alteration: str = ""
    notes: list[str] = field(default_factory=list)
    citation: str = ""
    description: str = ""
    speaker_folds: tuple[tuple[str, ...], ...] = ()
    splits_near_copies: bool = False
    speaker_origins: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)
    columns: dict[str, str] = field(default_factory=dict)
    integrity_errors: list[str] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def metadata_columns(self) -> list[str]:
        """The columns of `index` that serflow carries along and does not interpret."""
        own_columns = {*INDEX_COLUMNS, *SEGMENT_COLUMNS, COPY_GROUP}
        return [column for column in self.index if column not in own_columns]

    @cached_property
    def classes(self) -> list[str]:
        return sorted(self.index.emotion.unique())

    @cached_property
    def speakers(self) -> list[str]:
        return sorted({*self.index.speaker.unique()} - {""})

    @cached_property
    def class_codes(self) -> np.ndarray:
        """For each clip, its position in `classes`."""
        return pd.Index(self.classes).get_indexer(self.index.emotion)

    @cached_property
    def speaker_codes(self) -> np.ndarray:
        """For each clip, its position in `speakers`, or -1 if its speaker is missing."""
        return pd.Index(self.speakers).get_indexer(self.index.speaker)

    @cached_property
    def copy_codes(self) -> np.ndarray:
        """For each clip, a number that it shares with the copies that must be in its partition."""
        return self.index["audio" if self.splits_near_copies else COPY_GROUP].factorize()[0]

    @cached_property
    def file_codes(self) -> np.ndarray:
        """For each clip, a number that it shares with the other segments of its file."""
        if "start" not in self.index:
            return np.arange(len(self.index))
        return self.index.path.where(self.index.path != "", self.index.id).factorize()[0]

    @cached_property
    def recording_codes(self) -> np.ndarray:
        """The transitive closure of `copy_codes` and `file_codes`."""
        return pd.factorize(merge_groupings(self.copy_codes, self.file_codes))[0]

    def describe_training_data(self, clips: pd.DataFrame) -> str:
        """Describe the rows `clips` of the index for a model card, without a final period."""
        text = f"{len(clips):,} clips of {self.display_name}"
        if speaker_count := len({*clips.speaker} - {""}):
            text += f" by {speaker_count} speakers"
        return f"{text}. {self.description.removesuffix('.')}" if self.description else text
