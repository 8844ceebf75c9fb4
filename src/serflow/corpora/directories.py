"""A corpus with one directory per emotion, or with metadata files beside its audio."""

import os
import re
from collections import Counter
from pathlib import Path

from serflow.corpora.labels import find_canonical_emotion, find_emotion_word
from serflow.corpora.manifest import ManifestReader
from serflow.corpora.reader import Clip, CorpusReader, Listing, find_split_name, list_audio_files
from serflow.errors import UserError, format_truncated_list

_METADATA_NAMES = ("metadata.csv", "metadata.jsonl")
_SPEAKER_NAME = re.compile(
    r"(?i:(actor|speaker|spkr?|subject|participant|session|ses|[fmps])[ _-]?\d+[a-z]?)"
    r"|[A-Z]{2}\d?|(?i:(fe)?male)"
)


class EmotionDirectoryReader(CorpusReader):
    """`[<split>/]<emotion>/<clip>`, under any number of enclosing directories."""

    def list_clips(self, source: Path) -> Listing:
        return _list_directories(source, list_audio_files(source))


class DirectoryReader(CorpusReader):
    """Emotion directories, unless their names show that they are something else."""

    def list_clips(self, source: Path) -> Listing:
        paths = list_audio_files(source)
        names = sorted({path.parent.name for path in paths})
        has_emotion_names = any(map(find_emotion_word, names))
        problem = _find_misleading_names(names, paths)
        manifest_paths = _find_metadata_files(source)
        if manifest_paths and (problem or not has_emotion_names or self.config.columns):
            return self._read_metadata_files(source, manifest_paths, paths)
        listing = _list_directories(source, paths)
        actual = format_truncated_list(names)
        if problem:
            raise UserError(
                f"{source}: expected one directory per emotion, found {actual}, which look like "
                f"{problem}. Give a manifest, or a pattern such as '{{speaker}}/*_{{emotion}}.wav'."
                " If they are the classes, use the pattern '{emotion}/*'."
            )
        if not has_emotion_names:
            listing.notes.append(f"The directories {actual} are taken as the emotions.")
        return listing

    def _read_metadata_files(
        self, source: Path, manifest_paths: list[Path], paths: list[Path]
    ) -> Listing:
        listing = Listing()
        for manifest_path in manifest_paths:
            part = ManifestReader(self.config).list_clips(manifest_path)
            prefix = manifest_path.parent.relative_to(source)
            listing.clips += [clip._replace(id=str(prefix / clip.id)) for clip in part.clips]
            listing.problems += [f"{prefix / manifest_path.name}: {p}" for p in part.problems]
            listing.notes += [f"The labels are from {manifest_path}.", *part.notes]
            listing.columns |= part.columns
        splits = [clip.split or find_split_name(clip.id.split("/")[0]) for clip in listing.clips]
        if all(splits):
            pairs = zip(listing.clips, splits, strict=True)
            listing.clips = [clip._replace(split=str(split)) for clip, split in pairs]
        for path in sorted({*paths} - {clip.path for clip in listing.clips}):
            listing.excluded[path.relative_to(source).as_posix()] = "not in a metadata file"
        return listing


def _list_directories(source: Path, paths: list[Path]) -> Listing:
    parents = {path.parent.parent for path in paths}
    root = Path(os.path.commonpath([*parents]))
    has_splits = all(parent.parent == root and find_split_name(parent.name) for parent in parents)
    misplaced = [path for path in paths if path.parent == source]
    # Other deeper directories could be speakers or emotions, so a guess could mislabel.
    if not misplaced and not has_splits:
        misplaced = [path for path in paths if path.parent.parent != root]
    if misplaced:
        actual = format_truncated_list([str(path.relative_to(source)) for path in misplaced], 3)
        raise UserError(
            f"{source}: expected one directory per emotion with its clips directly inside, found "
            f"{actual}. For other layouts, give a pattern such as '{{speaker}}/{{emotion}}/*', or "
            "a manifest with the columns path and emotion."
        )
    listing = Listing()
    for path in paths:
        split = find_split_name(path.parent.parent.name) if has_splits else ""
        clip_id = path.relative_to(root).as_posix()
        listing.clips.append(Clip(clip_id, path, path.parent.name, split=split or ""))
    return listing


def _find_metadata_files(source: Path) -> list[Path]:
    for prefix in ("", "*/"):
        if paths := sorted(path for name in _METADATA_NAMES for path in source.glob(prefix + name)):
            return paths
    return []


def _find_misleading_names(names: list[str], paths: list[Path]) -> str | None:
    """Return what the directories `names` appear to be, if they are not emotions."""
    if any(map(find_split_name, names)):
        return "partitions"
    emotions = [find_emotion_word(name) for name in {name.lower(): name for name in names}.values()]
    if any(emotions):
        repeated = [
            emotion for emotion, count in Counter(emotions).items() if emotion and count > 1
        ]
        is_compound = not any(map(find_canonical_emotion, names))
        return "speakers and emotions together" if is_compound and len(repeated) > 1 else None
    if all(name.isdecimal() for name in names):
        codes = [{str(code + first) for code in range(len(names))} for first in (0, 1)]
        if {*names} not in codes:
            return "speakers"
    if all(map(_SPEAKER_NAME.fullmatch, names)):
        return "speakers"
    pairs = {(path.parent.name, find_emotion_word(path.stem)) for path in paths}
    emotion_counts = Counter(directory for directory, emotion in pairs if emotion)
    if sum(count > 1 for count in emotion_counts.values()) > len(names) / 2:
        return "speakers, because the file names in one directory have different emotions"
    return None
