"""Find audio files in directories and zip archives, and identify their versions."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from serflow.audio.archives import find_archive, open_archive
from serflow.errors import UserError

_LOGGER = logging.getLogger(__name__)
# Some of these cannot be decoded, such as .pcm. They are listed so that reading reports them.
_SUFFIXES = frozenset(
    """
    .wav .wave .bwf .rf64 .w64 .aif .aiff .aifc .au .snd .caf .sph .nist .voc .pcm .raw .gsm .vox
    .flac .wv .ape .tta .ogg .oga .ogv .opus .spx .mp3 .mp2 .mpga .aac .ac3 .eac3 .amr .awb .qcp
    .m4a .m4b .m4r .m4v .mp4 .mov .3gp .3gpp .3ga .3g2 .webm .weba .mkv .mka .wma .wmv .asf .avi
    .flv .mpg .mpeg .vob .m2ts .mxf .dss .ds2 .silk
    """.split()  # noqa: SIM905
)
_HEADER_BYTES = 400
_HEADER_PATTERN = re.compile(
    rb"""
    (RIF[FX]|RF64|BW64)....(WAVE|AVI|QLCM) | riff\x2e\x91 | FORM....AIF[FC] | \.snd\0 | caff\0
    | NIST_1A | Creative\ Voice | fLaC | wvpk | MAC\ .\x0f | TTA1 | OggS\0 | \#!AMR
    | ....(ftyp(?!hei|mif1|msf1|avi[fs]|crx)|moov|mdat|wide\0)  # MP4 and QuickTime, not images
    | \x1a\x45\xdf\xa3 | \x30\x26\xb2\x75 | FLV\x01 | \0\0\x01\xba  # WebM, ASF, FLV, MPEG-PS
    | ID3[\x02-\x04] | \xff[\xe2\xe3\xf0-\xf5\xf8-\xfd] | \x0b\x77  # MP3, AAC, AC-3
    | (....)?G[\x00\x40].{186}(....)?G.{187}(....)?G            # three packets of MPEG-TS
    """,
    re.VERBOSE | re.DOTALL,
)


def find_audio_files(source: Path) -> list[Path]:
    """List the audio and video files under a directory or in a zip file, in sorted order.

    A file is listed for its suffix or for its first bytes. Hidden files and directories, and
    the `__MACOSX` directory, are excluded.
    """
    try:
        if source.is_dir():
            paths = list(_walk_directory(source, frozenset()))
        else:
            depth = len(source.parts)
            members = open_archive(source).members
            paths = [path for path in members if not any(map(_is_hidden, path.parts[depth:]))]
        return sorted(p for p in paths if p.suffix.lower() in _SUFFIXES or _has_audio_header(p))
    except OSError as error:
        raise UserError(f"{error.filename or source}: {format_os_error(error)}") from error


def resolve_path(path: Path) -> Path:
    """Return the existing path that equals `path` up to Unicode normalization, or else `path`.

    macOS stores accented letters decomposed (NFD), and editors store them composed (NFC).
    """
    if str(path).isascii():
        return path
    resolved = Path()
    with suppress(OSError, ValueError):  # reading the file reports an invalid path
        for part in path.parts:
            names = [part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part)]
            resolved /= next((name for name in names if (resolved / name).exists()), part)
        if archive_path := find_archive(resolved):
            return open_archive(archive_path).find_member(resolved) or path
        if resolved.exists():
            return resolved
    return path


def get_file_signature(path: Path) -> list[int]:
    """Return integers that change when the file's content does, for cache invalidation.

    Returns
    -------
    list of int
        The size in bytes, `st_mtime_ns` and `st_ctime_ns`. For a member of a zip file, its CRC
        and size. Empty if there is no such file.
    """
    try:
        if archive_path := find_archive(path):
            entry = open_archive(archive_path).members[path]
            return [entry.CRC, entry.file_size]
        status = path.stat()
    except (OSError, KeyError, ValueError):
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def format_os_error(error: OSError) -> str:
    """Return the reason for `error` without its number and path."""
    return error.strerror.lower() if error.strerror else str(error)


def _walk_directory(directory: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real_path = directory.resolve()
    if real_path in ancestors:  # a cycle of symbolic links
        return
    try:
        entries = list(os.scandir(directory))
    except PermissionError:
        _LOGGER.warning("%s: permission denied; any audio in it is skipped", directory)
        return
    for entry in entries:
        if _is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from _walk_directory(directory / entry.name, ancestors | {real_path})
        else:
            yield directory / entry.name


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def _has_audio_header(path: Path) -> bool:
    archive_path = find_archive(path)
    if not archive_path and not path.is_file():  # a broken link, or a pipe, which would block
        return False
    try:
        opener = open_archive(archive_path).open_member(path) if archive_path else path.open("rb")
        with opener as file:
            return bool(_HEADER_PATTERN.match(file.read(_HEADER_BYTES)))
    except OSError as error:
        _LOGGER.warning("%s: %s; any audio in it is skipped", path, format_os_error(error))
        return False
