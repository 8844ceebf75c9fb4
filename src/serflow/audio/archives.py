"""Zip archives. A member has an ordinary path, such as `corpus.zip/angry/a.wav`.

Members are never extracted under their names, so an archive cannot write anywhere.
"""

import contextlib
import errno
import lzma
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO

from serflow.errors import UserError

MAX_ARCHIVE_BYTES = 500 * 10**9
_UTF8_NAME_FLAG = 0x800


class Archive:
    """The open zip file at `path`. `members` maps the path of each file in it to its entry."""

    def __init__(self, path: Path) -> None:
        try:
            self._zip_file = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
            raise UserError(f"{path}: expected a complete zip archive; {error}") from error
        entries = self._zip_file.infolist()
        if (size := sum(entry.file_size for entry in entries)) > MAX_ARCHIVE_BYTES:
            limit = f"the limit is {MAX_ARCHIVE_BYTES / 1e9:g} GB"
            raise UserError(f"{path}: unpacks to {size / 1e9:g} GB; {limit}")
        self.members = {
            path / _decode_name(entry): entry
            for entry in entries
            if entry.file_size or not entry.filename.endswith(("/", "\\"))
        }
        self._normalized_paths = {_normalize_path(member): member for member in self.members}

    def find_member(self, path: Path) -> Path | None:
        """Return the member that equals `path` up to Unicode normalization, if there is one."""
        if path in self.members:
            return path
        return self._normalized_paths.get(_normalize_path(path))

    @contextlib.contextmanager
    def open_member(self, path: Path) -> Iterator[IO[bytes]]:
        """Open a member for reading. Any failure to decompress it is an `OSError`."""
        if path not in self.members:
            raise FileNotFoundError(errno.ENOENT, "no such file in the archive")
        try:
            with self._zip_file.open(self.members[path].filename) as file:
                yield file
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError) as error:
            raise OSError(f"cannot be read from the archive; {error}") from error


def find_archive(path: Path) -> Path | None:
    """Return the zip file that `path` points into, or None for any other path."""
    if ".zip" not in str(path).lower():
        return None
    return next((parent for parent in path.parents if parent.is_file()), None)


def open_archive(path: Path) -> Archive:
    """Return the archive at `path`, which stays open in a cache until its file changes."""
    status = path.stat()
    return _open_cached_archive(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=8)
def _open_cached_archive(path: Path, signature: tuple[int, ...]) -> Archive:
    return Archive(path)


def _decode_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    # A name without the flag is CP437 by the standard and on Windows, but UTF-8 from `zip -r`.
    if not entry.flag_bits & _UTF8_NAME_FLAG:
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").lstrip("/")


def _normalize_path(path: Path) -> str:
    return unicodedata.normalize("NFC", str(path))
