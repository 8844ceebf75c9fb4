"""Select the reader of a source."""

from pathlib import Path

from serflow.config.corpus import CorpusConfig
from serflow.corpora.builtin.base import TableReader, list_source_files
from serflow.corpora.directories import DirectoryReader
from serflow.corpora.manifest import ManifestReader, is_manifest
from serflow.corpora.pattern import PatternReader
from serflow.corpora.reader import CorpusReader
from serflow.errors import UserError
from serflow.registry import CORPUS_READERS

_MIN_RECOGNIZED_FRACTION = 0.25
# These names always mean the corpus. Another built-in name may be a user's own directory.
_RESERVED_NAMES = ("casia", "emodb", "ravdess", "savee")


def select_reader(name: str, config: CorpusConfig) -> CorpusReader:
    """Return the reader of the config's entry `name`, which is not a pool."""
    path = config.path
    if config.pattern:
        return PatternReader(config)
    if config.layout:
        return CORPUS_READERS.load(config.layout)(config)
    if path and is_manifest(path):
        return ManifestReader(config)
    if name in CORPUS_READERS.kinds and not (path and (config.columns or config.audio_directory)):
        reader = CORPUS_READERS.load(name)(config)
        if not path or not path.exists() or name in _RESERVED_NAMES:
            return reader
        paths = list_source_files(path)
        if reader.count_recognized_files(path, paths) > _MIN_RECOGNIZED_FRACTION * len(paths):
            return reader
    return DirectoryReader(config)


def guess_layout(source: Path) -> str | None:
    """Return the built-in corpus that the files in a directory or zip file belong to, if any."""
    paths = list_source_files(source)
    readers = {name: CORPUS_READERS.load(name)(CorpusConfig()) for name in CORPUS_READERS.kinds}
    counts = {
        name: reader.count_recognized_files(source, paths) for name, reader in readers.items()
    }
    names = [name for name in readers if counts[name] > _MIN_RECOGNIZED_FRACTION * len(paths)]
    if len(names) < 2:
        return next(iter(names), None)
    # BanglaSER and RAVDESS have file names in common, with different meanings.
    scores = {
        name: (
            isinstance(r := readers[name], TableReader) and r.matches_durations(paths),
            counts[name],
        )
        for name in names
    }
    if len(best := [name for name in names if scores[name] == max(scores.values())]) > 1:
        raise UserError(f"{source}: its file names fit {' and '.join(best)}. Choose one with --as.")
    return best[0]
