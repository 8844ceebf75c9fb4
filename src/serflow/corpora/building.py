"""Build a `Corpus` from a reader's listing, and report all of its problems at once."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from serflow.corpora.assembly import assemble_corpus, mark_copies, select_clips
from serflow.corpora.builtin.synthetic import SyntheticReader
from serflow.corpora.cache import CacheFile
from serflow.corpora.clips import WHOLE_FILE
from serflow.corpora.corpus import Corpus
from serflow.corpora.index import COPY_GROUP, INDEX_COLUMNS, SEGMENT_COLUMNS
from serflow.corpora.labels import unify_emotions, unify_identifiers
from serflow.corpora.measuring import SILENT, Measurement, measure_clips, search_copies
from serflow.corpora.reader import Clip, CorpusReader, Listing
from serflow.corpora.verification import describe_alteration, find_integrity_errors
from serflow.errors import UserError, format_truncated_list, raise_if_problems


def build_corpus(
    name: str, reader: CorpusReader, source: Path, cache_directory: Path | None, thread_count: int
) -> Corpus:
    """List, filter and decode the clips of `source`."""
    if not source.exists():
        raise UserError(f"{source}: expected a directory, a zip file or a manifest, found nothing")
    listing, table = reader.list_clips(source), reader.load_table()
    if not listing.clips:
        raise_if_problems(source, listing.problems or ["lists no clips"])
    try:
        listed = _tabulate_clips(listing)
        clips, label_map = select_clips(
            listed, reader.config, reader.label_map, listing.excluded, listing.columns
        )
    except UserError as error:
        raise UserError(f"{source}: {error}") from error
    directories = {os.path.dirname(path) for path in listed.path.tolist()}  # noqa: PTH120
    root = os.path.commonpath([*map(os.path.abspath, directories)])
    index, fingerprints = _decode_clips(
        clips, listing, CacheFile(cache_directory, [root]), thread_count
    )
    index = _resolve_repeats(index, listing, reader.excludes_conflicts)
    raise_if_problems(source, listing.problems)
    alteration, integrity_errors = "", []
    if table is None:
        cache = CacheFile(cache_directory, ["copies", name])
        groups = search_copies(index.audio.tolist(), fingerprints, cache)
    else:
        known = table.set_index("id").loc[index.id]
        groups = known[COPY_GROUP].to_numpy()
        if isinstance(reader, SyntheticReader):  # its samples depend on the platform's rounding
            fingerprints = dict(zip(known.audio, index.audio.map(fingerprints), strict=True))
            index = index.assign(audio=known.audio.to_numpy())
        alteration = describe_alteration(table, reader.display_name, index)
        usable_ids = [i for i in listed.id.tolist() if listing.excluded.get(i) != "silent"]
        integrity_errors = find_integrity_errors(table, reader.display_name, usable_ids, index)
    corpus = assemble_corpus(
        name, reader.config, mark_copies(index, groups), label_map, listing.excluded
    )
    return replace(
        _add_origin(corpus, reader, str(source.resolve())),
        alteration=alteration,
        notes=[*listing.notes, *filter(None, [alteration]), *corpus.notes],
        columns=listing.columns,
        integrity_errors=integrity_errors,
        fingerprints=fingerprints,
    )


def build_expected_corpus(name: str, reader: CorpusReader) -> Corpus:
    """Return what `build_corpus` gives for an intact copy, with empty paths."""
    if (table := reader.load_table()) is None:
        raise UserError(f"{name}: has no verification table, so its files are required")
    excluded = dict(table.loc[table.defect != "", ["id", "defect"]].itertuples(index=False))
    listed = table[table.defect == ""].drop(columns=["defect", "sha256"]).assign(path="")
    try:
        index, label_map = select_clips(listed, reader.config, reader.label_map, excluded, {})
    except UserError as error:
        raise UserError(f"{name}: {error}") from error
    index = mark_copies(index, index[COPY_GROUP].to_numpy())
    return _add_origin(
        assemble_corpus(name, reader.config, index, label_map, excluded), reader, name
    )


def _add_origin(corpus: Corpus, reader: CorpusReader, source_name: str) -> Corpus:
    """Under `layout`, a corpus keeps its own name and folds, because it may be incomplete."""
    origins = {
        speaker: (reader.display_name or source_name, speaker)
        for speaker in sorted({*corpus.source_index.speaker.unique()} - {""})
    }
    corpus = replace(corpus, speaker_origins=origins)
    if not reader.display_name:
        return corpus
    description = f"That corpus is {reader.speech}. {reader.terms}" if reader.terms else ""
    corpus = replace(corpus, description=description, citation=reader.citation)
    if reader.config.layout:
        return corpus
    display_name = reader.config.display_name or reader.display_name
    return replace(
        corpus,
        display_name=display_name,
        speaker_folds=reader.speaker_folds,
        splits_near_copies=reader.splits_near_copies,
    )


def _tabulate_clips(listing: Listing) -> pd.DataFrame:
    clips = pd.DataFrame(listing.clips, columns=Clip._fields).drop(columns="metadata")
    if all((clip.start, clip.end) == WHOLE_FILE for clip in listing.clips):
        clips = clips.drop(columns=SEGMENT_COLUMNS)
    for column in dict.fromkeys(name for clip in listing.clips for name in clip.metadata):
        clips[column] = [clip.metadata.get(column, "") for clip in listing.clips]
    return clips.assign(
        path=[str(clip.path) for clip in listing.clips],
        emotion=clips.emotion.map(unify_emotions(clips.emotion.unique())),
        speaker=clips.speaker.map(unify_identifiers(clips.speaker.unique(), "speaker")),
    )


def _decode_clips(
    clips: pd.DataFrame, listing: Listing, cache: CacheFile, thread_count: int
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the readable clips that are not silent, and record the others in `listing`."""
    results, problems = measure_clips(clips, cache, thread_count)
    listing.problems += problems
    clips = clips[[result is not None for result in results]]
    measurements = pd.DataFrame([*filter(None, results)], clips.index, Measurement._fields)
    fingerprints = dict(
        zip(measurements.audio.tolist(), measurements.pop("fingerprint").tolist(), strict=True)
    )
    index = clips.join(measurements)
    listing.excluded |= dict.fromkeys(index.id[index.audio == SILENT], "silent")
    return index[index.audio != SILENT], fingerprints


def _resolve_repeats(
    index: pd.DataFrame, listing: Listing, excludes_conflicts: bool
) -> pd.DataFrame:
    """Sort by id, keep one of each repeated clip, and record the conflicts in `listing`."""
    compared_columns = [column for column in INDEX_COLUMNS if column != "path"]
    distinct = index.sort_values(["id", "path"]).drop_duplicates(compared_columns)
    if repeat_count := len(index) - len(distinct):
        listing.notes.append(f"{repeat_count} repeated files or rows are counted once.")
    for column, copies in _find_conflicting_copies(distinct):
        if excludes_conflicts:
            listing.excluded |= dict.fromkeys(copies.id, f"one recording under two {column}s")
            distinct = distinct[~distinct.id.isin(copies.id)]
        else:
            names = copies.id if "start" in copies else copies.path
            labels = [
                f"{name} ({label})" for name, label in zip(names, copies[column], strict=True)
            ]
            listing.problems.append(
                f"one recording under two {column}s: {format_truncated_list(labels)}"
            )
    for clip_id, copies in distinct[distinct.duplicated("id", keep=False)].groupby("id"):
        if copies.audio.nunique() > 1:
            paths = format_truncated_list([*copies.path])
            listing.problems.append(f"different recordings for the clip {clip_id}: {paths}")
    if 0 < len(paths_without_split := [*distinct.path[distinct.split == ""]]) < len(distinct):
        paths = format_truncated_list(paths_without_split, 20)
        listing.problems.append(f"some clips have a split, but not {paths}")
    # Two rows of one clip can still differ in that one lacks the speaker.
    return distinct.sort_values(["id", "speaker"]).drop_duplicates("id", keep="last")


def _find_conflicting_copies(index: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    copies = index[index.duplicated("audio", keep=False)]
    for column in ("emotion", "speaker", "split"):
        labeled = copies[copies[column] != ""]
        is_conflicting = labeled.groupby("audio")[column].transform("nunique") > 1
        yield from ((column, rows) for _, rows in labeled[is_conflicting].groupby("audio"))
