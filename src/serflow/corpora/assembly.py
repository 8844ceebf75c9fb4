"""The steps that every corpus takes, whether it is decoded, expected or pooled."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from serflow.config.corpus import CorpusConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.grouping import merge_groupings
from serflow.corpora.index import COPY_GROUP, INDEX_COLUMNS, SEGMENT_COLUMNS
from serflow.corpora.labels import find_emotion_word, is_missing
from serflow.corpora.selection import match_filter, resolve_label_map
from serflow.errors import UserError, format_truncated_list

Exclusions = dict[str, str]  # the reason, by id
LabelMap = Mapping[str, str | None]
FILTER, LABEL_MAP = "filter", "label_map"


def select_clips(
    clips: pd.DataFrame,
    config: CorpusConfig,
    default_label_map: LabelMap,
    excluded: Exclusions,
    headers: Mapping[str, str],
) -> tuple[pd.DataFrame, LabelMap]:
    """Apply the filter, add the other clips to `excluded`, and resolve the label map."""
    is_kept = match_filter(clips, config.filter, headers)
    if not is_kept.all():
        excluded |= dict.fromkeys(sorted({*clips.id[~is_kept]} - {*clips.id[is_kept]}), FILTER)
    classes = sorted(clips.emotion.unique())
    return clips[is_kept], resolve_label_map(classes, config.label_map, default_label_map)


def mark_copies(index: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    """Set `copy_group` from `groups` and the exact copies, and put the columns in order."""
    first_positions = merge_groupings(groups, index.audio.to_numpy())
    index = index.assign(**{COPY_GROUP: index.id.array.take(first_positions)})
    leading_columns = [c for c in (*INDEX_COLUMNS, *SEGMENT_COLUMNS, COPY_GROUP) if c in index]
    return index[[*dict.fromkeys([*leading_columns, *index])]].reset_index(drop=True)


def assemble_corpus(
    name: str,
    config: CorpusConfig,
    source_index: pd.DataFrame,
    label_map: LabelMap,
    excluded: Exclusions,
) -> Corpus:
    """Apply `label_map` to the clips of `source_index` that are not in `excluded`."""
    index = source_index[~source_index.id.isin(excluded)]
    emotions = index.emotion.map(label_map)
    excluded = excluded | dict.fromkeys(index.id[emotions.isna()], LABEL_MAP)
    index = index.assign(emotion=emotions.astype("str"))[emotions.notna()].reset_index(drop=True)
    if len(classes := sorted(index.emotion.unique())) < 2:
        actual = f"only {classes[0]!r}" if classes else "no usable clip"
        raise UserError(f"{name}: expected at least two emotions, found {actual}")
    exclusions = pd.DataFrame(sorted(excluded.items()), columns=["id", "reason"], dtype="str")
    notes = [*_describe_exclusions(exclusions), *_describe_labels(index, classes)]
    return Corpus(name, config.display_name or name, index, source_index, exclusions, notes=notes)


def _describe_exclusions(exclusions: pd.DataFrame) -> Iterator[str]:
    for reason, ids in exclusions.groupby("reason").id:
        names = "" if reason in (FILTER, LABEL_MAP) else f": {format_truncated_list([*ids], 10)}"
        yield f"Excluded ({reason}): {len(ids)} of the clips{names}."


def _describe_labels(index: pd.DataFrame, classes: list[str]) -> Iterator[str]:
    if 0 < (missing_count := (index.speaker == "").sum()) < len(index):
        yield f"No speaker: {missing_count} of the clips. Protocols by speaker exclude them."
    if copy_count := index[COPY_GROUP].duplicated().sum():
        yield f"Exact or near copies of another clip: {copy_count}."
    first_names: dict[str, str] = {}
    for name in classes:
        if is_missing(name):
            yield f"{name!r} is a class. To drop its clips, map it to null in label_map."
        if (first := first_names.setdefault(find_emotion_word(name) or name, name)) != name:
            yield f"{first!r} and {name!r} are two classes. To merge them, use label_map."
