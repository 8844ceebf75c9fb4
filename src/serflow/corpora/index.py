"""The index: a table with one row per clip.

id
    Identifies the clip within its corpus.
path
    The audio file. It is empty while the corpus has yet to be downloaded or generated.
emotion, speaker, split
    Labels. `speaker` and `split` may be empty.
duration, rate
    The clip's length in seconds, and its native sample rate in Hz.
audio
    A digest of the decoded samples.
start, end
    Only in a corpus with segments: seconds into the file. `end` is infinite for "to the end".
copy_group
    The smallest `id` among the clip's exact and near copies.

Any further column is metadata, as text.
"""

from pathlib import Path

import pandas as pd

from serflow.storage.tables import read_csv, to_csv

INDEX_COLUMNS = ["id", "path", "emotion", "speaker", "duration", "rate", "split", "audio"]
SEGMENT_COLUMNS = ["start", "end"]
COPY_GROUP = "copy_group"
SOURCE_CORPUS = "source_corpus"  # in a pool, the member that a clip comes from
_NUMERIC_TYPES = {"duration": float, "rate": int, "start": float, "end": float}


def format_index(index: pd.DataFrame) -> str:
    """Return `index` as CSV, with numbers at full precision."""
    return to_csv(index.astype({name: str for name in _NUMERIC_TYPES if name in index}))


def read_index(path: Path) -> pd.DataFrame:
    """Read a file that has the output of `format_index`."""
    index = read_csv(path, text_columns=pd.read_csv(path, nrows=0).columns)
    return index.astype({name: dtype for name, dtype in _NUMERIC_TYPES.items() if name in index})
