"""Describe a corpus in a few lines."""

from serflow.corpora.corpus import Corpus


def format_summary(corpus: Corpus) -> str:
    """Return the counts, the manifest's columns and the notes of `corpus`, one per line."""
    index = corpus.index
    emotions = ", ".join(f"{name} {n}" for name, n in index.groupby("emotion").size().items())
    counts = [f"{len(index)} clips ({emotions}), {index.duration.sum() / 60:.1f} min"]
    if corpus.speakers:
        counts.append(f"{len(corpus.speakers)} speakers")
    if "start" in index:
        counts.append(f"segments of {corpus.file_codes.max() + 1} files")
    lines = [f"{corpus.display_name}: {'; '.join(counts)}"]
    if columns := ", ".join(f"{role} from {name!r}" for role, name in corpus.columns.items()):
        lines.append(f"Columns: {columns}.")
    if corpus.metadata_columns:
        lines.append(f"Other columns: {', '.join(corpus.metadata_columns)}.")
    return "\n".join([*lines, *corpus.notes])
