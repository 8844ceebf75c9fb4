"""From the config's entries to loaded corpora."""

import logging
from pathlib import Path

from serflow.config.corpus import CorpusConfig
from serflow.config.schema import Config
from serflow.corpora.building import build_corpus, build_expected_corpus
from serflow.corpora.builtin.base import TableReader
from serflow.corpora.builtin.synthetic import MANIFEST_NAME, SyntheticReader, generate_corpus
from serflow.corpora.corpus import Corpus
from serflow.corpora.layouts import select_reader
from serflow.corpora.pooling import pool_corpora
from serflow.corpora.reader import CorpusReader
from serflow.errors import UserError

_LOGGER = logging.getLogger(__name__)


def load_corpus(
    corpus_config: CorpusConfig,
    name: str = "",
    cache_directory: Path | None = None,
    thread_count: int = 1,
) -> Corpus:
    """Index the corpus at `corpus_config.path`.

    Parameters
    ----------
    corpus_config
        An entry with a `path`.
    name
        The entry's key. By default it is the path, and so never that of a built-in corpus.
    cache_directory
        Where measurements of the files are kept between calls, if anywhere.
    thread_count
        The number of files that are decoded at a time.
    """
    if not (path := corpus_config.path):
        raise UserError(f"corpora.{name}: expected a path")
    reader = select_reader(name, corpus_config)
    return build_corpus(name or str(path), reader, path, cache_directory, thread_count)


class CorpusLoader:
    """Locates, prepares and loads the corpora of a config, each once.

    Parameters
    ----------
    config
        Its `corpora` and `data_dir` are used.
    cache_directory
        Where measurements of the files are kept between runs, if anywhere.
    synthetic_directory
        Where the synthetic corpus is generated.
    thread_count
        The number of files that are decoded at a time.
    """

    def __init__(
        self,
        config: Config,
        cache_directory: Path | None,
        synthetic_directory: Path,
        thread_count: int,
    ) -> None:
        self._config, self._thread_count = config, thread_count
        self._cache_directory, self._synthetic_directory = cache_directory, synthetic_directory
        self._readers: dict[str, CorpusReader] = {}
        self._loaded: dict[str, Corpus] = {}
        self._expected: dict[str, Corpus] = {}

    def is_available(self, name: str) -> bool:
        """Return whether the corpus is present, or can be downloaded or generated."""
        return all(map(self._find_source, self._list_members(name)))

    def needs_preparation(self, name: str) -> bool:
        """Return whether `prepare_corpus` has something to download or generate."""
        return any(map(self._is_pending, self._list_members(name)))

    def prepare_corpus(self, name: str) -> None:
        """Download or generate the corpus, or the members of a pool, where necessary."""
        for member in filter(self._is_pending, self._list_members(name)):
            if isinstance(self._get_reader(member), SyntheticReader):
                generate_corpus(self._synthetic_directory / MANIFEST_NAME)
            else:
                self._download_corpus(member)
            corpora = self._config.corpora
            self._loaded = {
                n: c for n, c in self._loaded.items() if n != member and not corpora[n].pool
            }

    def load(self, name: str) -> Corpus:
        """Return the corpus. Before its preparation, that is the result of `load_expected`.

        Raises
        ------
        UserError
            If it is not available, or with all of its invalid files and rows.
        """
        if name not in self._loaded:
            self._loaded[name] = self._build_corpus(name)
        return self._loaded[name]

    def load_expected(self, name: str) -> Corpus:
        """Return a built-in corpus, or a pool of them, from its table alone, with empty paths."""
        if name not in self._expected:
            config = self._config.corpora[name]
            if self._list_members(name) != [name]:
                members = [*map(self.load_expected, config.pool)]
                self._expected[name] = pool_corpora(name, config, members, None)
            else:
                self._expected[name] = build_expected_corpus(name, self._get_reader(name))
        return self._expected[name]

    def get_display_name(self, name: str) -> str:
        """Return the corpus's name in tables and figures, also if it is not available."""
        config = self._config.corpora[name]
        if config.display_name or config.pool or config.layout:
            return config.display_name or name
        return self._get_reader(name).display_name or name

    def format_missing_corpus_message(self, name: str) -> str:
        """Say how to obtain the corpus, or the missing members of a pool."""
        members = self._list_members(name)
        missing_names = [member for member in members if not self._find_source(member)]
        return " ".join(
            f"{self.get_display_name(member)} was not found. {self._format_instructions(member)}"
            for member in missing_names or members
        )

    def _format_instructions(self, name: str) -> str:
        path, reader = self._config.data_dir / name, self._get_reader(name)
        locations = f"{path} or {path}.zip" if isinstance(reader, TableReader) else path
        instructions = f"Put it at {locations}, or set corpora.{name}.path."
        return f"{reader.terms} {instructions}".strip()

    def _build_corpus(self, name: str) -> Corpus:
        if not self.is_available(name):
            raise UserError(self.format_missing_corpus_message(name))
        config = self._config.corpora[name]
        if config.pool:
            return pool_corpora(name, config, [*map(self.load, config.pool)], self._cache_directory)
        source = self._find_source(name)
        if not source or self._is_pending(name):
            return self.load_expected(name)
        reader = self._get_reader(name)
        corpus = build_corpus(name, reader, source, self._cache_directory, self._thread_count)
        if corpus.integrity_errors and not config.layout:
            raise UserError(
                f"{source}: {'; '.join(corpus.integrity_errors)}. To use this copy anyway, give it "
                f"another name under corpora, with layout: {name}."
            )
        return corpus

    def _list_members(self, name: str, chain: tuple[str, ...] = ()) -> list[str]:
        """Return the corpora that have files: the corpus itself, or those that it pools."""
        if name in chain:
            raise UserError(f"config: corpora.{name}.pool: circular: {' -> '.join([*chain, name])}")
        pool = self._config.corpora[name].pool
        members = (member for part in pool for member in self._list_members(part, (*chain, name)))
        return [*dict.fromkeys(members)] or [name]

    def _get_reader(self, name: str) -> CorpusReader:
        if name not in self._readers:
            self._readers[name] = select_reader(name, self._config.corpora[name])
        return self._readers[name]

    def _find_source(self, name: str) -> Path | None:
        """Return where the corpus is, or will be after its preparation."""
        config, data_directory = self._config.corpora[name], self._config.data_dir
        if config.path:
            return config.path
        if isinstance(self._get_reader(name), SyntheticReader):
            return self._synthetic_directory
        paths = (data_directory / name, data_directory / f"{name}.zip")
        download_path = self._get_download_path(name) if config.url else None
        return next(filter(Path.exists, paths), download_path)

    def _get_download_path(self, name: str) -> Path:
        suffix = ".zip" if self._config.corpora[name].checksum else ""
        return self._config.data_dir / "downloads" / f"{name}{suffix}"

    def _is_pending(self, name: str) -> bool:
        if self._config.corpora[name].path:
            return False
        if isinstance(reader := self._get_reader(name), SyntheticReader):
            return not reader.is_generated(self._synthetic_directory)
        download_path = self._get_download_path(name)
        return self._find_source(name) == download_path and not download_path.exists()

    def _download_corpus(self, name: str) -> None:
        from serflow.corpora.download import download_archive, download_directory

        reader, path = self._get_reader(name), self._get_download_path(name)
        url, checksum = str(reader.config.url), reader.config.checksum
        file_checksums = reader.list_file_checksums() if isinstance(reader, TableReader) else {}
        if not checksum and not file_checksums:
            raise UserError(f"config: corpora.{name}: url requires checksum to be set")
        _LOGGER.warning("Downloading %s. %s", reader.display_name, reader.terms)
        if checksum:
            download_archive(url, checksum, path)
        else:
            download_directory(url, file_checksums, path)
