"""Write the verification table of a built-in corpus, from an intact copy of it.

Usage: python scripts/make_corpus_table.py NAME DIRECTORY [--file-checksums]
"""

import argparse
import hashlib
import re
from pathlib import Path

import pandas as pd

from serflow.config.corpus import CorpusConfig
from serflow.corpora.building import build_corpus
from serflow.corpora.builtin.base import OPTIONAL_COLUMNS, TABLE_DIRECTORY, TableReader
from serflow.corpora.builtin.synthetic import SYNTHETIC, compute_nominal_digest
from serflow.corpora.index import COPY_GROUP, format_index
from serflow.corpora.reader import Clip, CorpusReader, Listing, list_audio_files
from serflow.registry import CORPUS_READERS

COLUMNS = ["id", "emotion", "speaker", "duration", "rate", "audio"]


class FileNameReader(CorpusReader):
    """Takes the labels from the file names, where a `TableReader` takes them from its table."""

    excludes_conflicts = True

    def __init__(self, reader: TableReader) -> None:
        super().__init__(reader.config)
        self.reader = reader

    def list_clips(self, source: Path) -> Listing:
        listing = Listing()
        for path in list_audio_files(source):
            if match := re.fullmatch(self.reader.id_pattern, self.reader.identify_file(path)):
                emotion = self.reader.emotion_codes.get(match["emotion"], match["emotion"])
                listing.clips.append(Clip(match[0], path, emotion, match["speaker"]))
            else:
                listing.problems.append(f"{path}: expected a name like {self.reader.id_pattern}")
        return listing


def build_table(reader: TableReader, directory: Path, has_file_checksums: bool) -> pd.DataFrame:
    """Return a row for each clip. Silent clips and conflicting copies get a `defect`."""
    file_name_reader = FileNameReader(reader)
    corpus = build_corpus(reader.name, file_name_reader, directory, None, thread_count=1)
    clips = pd.DataFrame(file_name_reader.list_clips(directory).clips).drop_duplicates("id")
    table = clips[["id", "path", "emotion", "speaker"]].sort_values("id")
    table = table.merge(corpus.index[["id", "duration", "rate", "audio", COPY_GROUP]], how="left")
    table["defect"] = table.id.map(corpus.excluded.set_index("id").reason)
    table[COPY_GROUP] = table[COPY_GROUP].where(table[COPY_GROUP] != table.id)
    if has_file_checksums:
        table["sha256"] = [hashlib.sha256(path.read_bytes()).hexdigest() for path in table.path]
    if reader.name == SYNTHETIC:
        table["audio"] = table.id.map(compute_nominal_digest)
    used_columns = [name for name in OPTIONAL_COLUMNS if name in table and table[name].count()]
    return table[COLUMNS + used_columns].fillna({"duration": 0, "rate": 0}).astype({"rate": int})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=CORPUS_READERS.kinds)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--file-checksums", action="store_true", help="to download file by file")
    arguments = parser.parse_args()
    corpus_reader = CORPUS_READERS.load(arguments.name)(CorpusConfig())
    if not isinstance(corpus_reader, TableReader):
        parser.error(f"{arguments.name} has label files, and so no verification table")
    result = build_table(corpus_reader, arguments.directory, arguments.file_checksums)
    (TABLE_DIRECTORY / f"{arguments.name}.csv").write_text(format_index(result), encoding="utf-8")
