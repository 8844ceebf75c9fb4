"""Built-in corpora whose clips are known from a verification table."""

from functools import cache
from pathlib import Path, PurePath
from typing import ClassVar

import pandas as pd

from serflow.audio import find_audio_files, read_audio
from serflow.corpora.index import COPY_GROUP, read_index
from serflow.corpora.reader import Clip, CorpusReader, Listing, list_audio_files
from serflow.corpora.verification import DURATION_TOLERANCE
from serflow.errors import UserError

TABLE_DIRECTORY = Path(__file__).with_name("tables")
OPTIONAL_COLUMNS = [COPY_GROUP, "defect", "sha256"]
_COMPARED_CLIP_COUNT = 5


class TableReader(CorpusReader):
    """Recognizes files by their names, at any depth.

    The file `tables/<name>.csv` has each clip's `id`, `emotion`, `speaker`, `duration`, `rate` and
    `audio`. It may also have `copy_group` for near copies, `defect` with the reason to exclude a
    clip, and `sha256` for a corpus that is downloaded file by file.
    """

    name: ClassVar[str]
    id_pattern: ClassVar[str]
    """A regular expression with the groups `speaker` and `emotion`, to generate the table."""
    emotion_codes: ClassVar[dict[str, str]] = {}
    """The class of each value of the group `emotion` that is not its name."""

    def identify_file(self, path: PurePath) -> str:
        """Return the id that a file's name stands for, in any letter case."""
        return path.stem

    def load_table(self) -> pd.DataFrame:
        return _read_table(self.name)

    def list_clips(self, source: Path) -> Listing:
        listing, rows = Listing(), _map_rows_by_id(self.name)
        for path in list_source_files(source):
            if not (row := rows.get(self.identify_file(path).lower())):
                reason = f"not a clip of {self.display_name}"
                listing.excluded[path.relative_to(source).as_posix()] = reason
            elif not row["defect"]:
                listing.clips.append(Clip(row["id"], path, row["emotion"], row["speaker"]))
        # Releases such as CREMA-D's have each clip also as MP3 and as video.
        wav_ids = {clip.id for clip in listing.clips if _is_wav(clip)}
        clips = [clip for clip in listing.clips if _is_wav(clip) or clip.id not in wav_ids]
        if other_count := len(listing.clips) - len(clips):
            listing.notes.append(f"{other_count} files are a WAV file's clip in another format.")
        listing.clips = clips
        if not listing.clips:
            example = f"{self.load_table().id[0]}.wav"
            raise UserError(
                f"{source}: expected {self.display_name} files such as {example}, found none"
            )
        listing.excluded |= {row["id"]: row["defect"] for row in rows.values() if row["defect"]}
        return listing

    def count_recognized_files(self, source: Path, paths: list[Path]) -> int:
        rows = _map_rows_by_id(self.name)
        return sum(self.identify_file(path).lower() in rows for path in paths)

    def matches_durations(self, paths: list[Path]) -> bool:
        """Decode a few recognized files, and return whether most have the table's duration."""
        rows = _map_rows_by_id(self.name)
        pairs = [
            (path, row) for path in paths if (row := rows.get(self.identify_file(path).lower()))
        ]
        matches = []
        for path, row in pairs[:_COMPARED_CLIP_COUNT]:
            samples, sample_rate = read_audio(path)
            difference = len(samples) / sample_rate - float(row["duration"])
            matches.append(abs(difference) <= DURATION_TOLERANCE)
        return sum(matches) > len(matches) / 2

    def list_file_checksums(self) -> dict[str, str]:
        """Return the SHA-256 hash of each file to download, by name, if the table has them."""
        rows = _map_rows_by_id(self.name).values()
        return {f"{r['id']}.wav": r["sha256"] for r in rows if r["sha256"] and not r["defect"]}


def list_source_files(source: Path) -> list[Path]:
    """List the audio files of `source`, or if it has none, those of the zip files in it."""
    archive_paths = sorted(source.glob("*.zip"))
    if archive_paths and not find_audio_files(source):
        return [path for archive_path in archive_paths for path in find_audio_files(archive_path)]
    return list_audio_files(source)


def _is_wav(clip: Clip) -> bool:
    return clip.path.suffix.lower() == ".wav"


@cache
def _read_table(name: str) -> pd.DataFrame:
    table = read_index(TABLE_DIRECTORY / f"{name}.csv").assign(split="")
    table = table.assign(**{column: "" for column in OPTIONAL_COLUMNS if column not in table})
    return table.assign(**{COPY_GROUP: table[COPY_GROUP].where(table[COPY_GROUP] != "", table.id)})


@cache
def _map_rows_by_id(name: str) -> dict[str, dict[str, str]]:
    return {row["id"].lower(): row for row in _read_table(name).to_dict("records")}
