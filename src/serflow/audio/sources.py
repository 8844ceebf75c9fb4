"""Open the bytes of an audio source: a file, a member of a zip file, a pipe or a file object."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from serflow.audio.archives import find_archive, open_archive
from serflow.audio.files import format_os_error
from serflow.errors import UserError

AudioSource = Path | IO[bytes]
MAX_CLIP_BYTES = 2 * 10**9
_MAX_BYTES_IN_MEMORY = 2**25
CHUNK_BYTES = 2**16


class PathReader(io.BufferedReader):
    """A file opened by this module, so that a decoder may open its `name` again."""


@contextmanager
def open_source(source: AudioSource) -> Iterator[IO[bytes]]:
    """Yield a binary file, and prefix each error in the `with` block with the source's name."""
    try:
        with ExitStack() as stack:
            if not isinstance(source, str | os.PathLike):
                yield source
            elif archive_path := find_archive(Path(source)):
                yield stack.enter_context(_open_member(archive_path, Path(source)))
            else:
                yield stack.enter_context(PathReader(io.FileIO(os.fspath(source))))
    except OSError as error:
        raise UserError(f"{_get_name(source)}: {format_os_error(error)}") from error
    except UserError as error:
        raise UserError(f"{_get_name(source)}: {error}") from error


def has_random_access(file: IO[bytes]) -> bool:
    """Return whether `file` is seekable and its audio starts at offset 0."""
    return hasattr(file, "seekable") and file.seekable() and file.tell() == 0


def read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the bytes of `file` as they become available, without waiting for a full buffer."""
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    return iter(partial(read, CHUNK_BYTES), b"")


@contextmanager
def spool_chunks(chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """Yield a seekable copy of `chunks`: in memory if small, or else an unnamed temporary file."""
    with tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY) as file:
        for chunk in chunks:
            file.write(chunk)
            _check_size(file.tell())
        file.seek(0)
        yield file


@contextmanager
def _open_member(archive_path: Path, path: Path) -> Iterator[IO[bytes]]:
    archive = open_archive(archive_path)
    with ExitStack() as stack:
        with archive.open_member(path) as member:
            _check_size(archive.members[path].file_size)
            file = stack.enter_context(spool_chunks(read_chunks(member)))
        yield file


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_CLIP_BYTES:
        limit = f"{MAX_CLIP_BYTES / 1e9:g} GB"
        raise UserError(f"exceeds the limit of {limit} for a file in an archive or on a pipe")


def _get_name(source: AudioSource) -> str:
    if isinstance(source, str | os.PathLike):
        return str(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "<stream>"
