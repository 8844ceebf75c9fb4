"""Detect truncated files. Both decoders read most of them to the last byte without an error.

The checks compare byte counts where possible: declared durations are often wrong in complete files.
"""

import io
import re
from collections.abc import Callable
from typing import IO

from serflow.errors import UserError

MIN_PLACEHOLDER_SIZE = 0x7F000000  # a program that writes to a pipe declares a size above this
_MAX_OGG_PAGE_BYTES = 65_307
_ASF_FILE_PROPERTIES_GUID = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MAX_ASF_HEADER_BYTES = 2**16
_MP4_BOX_TYPES = (b"ftyp", b"moov", b"moof", b"mdat", b"wide", b"free")


def check_length(actual: int, declared: int, unit: str) -> None:
    """Raise `UserError` if the `actual` count of `unit` is less than the `declared` one."""
    if actual < declared:
        raise UserError(f"truncated: the header declares {declared} {unit}; the file has {actual}")


def check_byte_count(actual: int, declared: int) -> None:
    """Like `check_length`, but accept a placeholder for `declared` and a missing pad byte."""
    if actual + 1 < declared < MIN_PLACEHOLDER_SIZE:
        check_length(actual, declared, "bytes")


def check_container_size(file: IO[bytes], header: bytes) -> None:
    """Raise `UserError` if the container that starts with `header` extends past the file's end."""
    for pattern, read_size in _SIZE_READERS.items():
        if re.match(pattern, header, re.DOTALL):
            declared_size = read_size(file)
            check_length(file.seek(0, io.SEEK_END), declared_size, "bytes")


def _read_bytes(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(min(offset, file.seek(0, io.SEEK_END)))
    return file.read(size)


def _read_mp4_size(file: IO[bytes]) -> int:
    offset = 0
    # Phones append data of their own after the last box.
    while (box := _read_bytes(file, offset, 16))[4:8] in _MP4_BOX_TYPES:
        size = int.from_bytes(box[:4])
        if size == 1:
            size = int.from_bytes(box[8:])
        if size < 8:  # 0 extends to the end of the file
            break
        offset += size
    return offset


def _read_caf_size(file: IO[bytes]) -> int:
    offset = 8
    while (chunk := _read_bytes(file, offset, 12))[:4].isalpha():
        size = int.from_bytes(chunk[4:], signed=True)
        if size <= 0:  # -1 extends to the end of the file
            break
        offset += 12 + size
    return offset


def _read_matroska_size(file: IO[bytes]) -> int:
    header = _read_bytes(file, 0, 128)
    before, segment_id, after = header.partition(b"\x18\x53\x80\x67")
    if not after or not after[0]:
        return 0
    byte_count = 9 - after[0].bit_length()  # of the variable-length integer
    unknown_size = 2 ** (7 * byte_count) - 1
    size = int.from_bytes(after[:byte_count]) & unknown_size
    return 0 if size == unknown_size else len(before + segment_id) + byte_count + size


def _read_avi_size(file: IO[bytes]) -> int:
    size = int.from_bytes(_read_bytes(file, 4, 4), "little")
    return 8 + size if size < MIN_PLACEHOLDER_SIZE else 0


def _read_asf_size(file: IO[bytes]) -> int:
    properties = _read_bytes(file, 0, _MAX_ASF_HEADER_BYTES).partition(_ASF_FILE_PROPERTIES_GUID)[2]
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1
    return 0 if is_broadcast else int.from_bytes(properties[24:32], "little")


def _read_ogg_size(file: IO[bytes]) -> int:
    """Return the end of the last page. Messaging apps omit the end-of-stream flag."""
    tail_offset = max(0, file.seek(0, io.SEEK_END) - _MAX_OGG_PAGE_BYTES)
    before, capture_pattern, after = _read_bytes(file, tail_offset, -1).rpartition(b"OggS\0")
    if not capture_pattern:
        return 0
    page = capture_pattern + after
    header_size = 27 + int.from_bytes(page[26:27])
    return tail_offset + len(before) + header_size + sum(page[27:header_size])


_SIZE_READERS: dict[bytes, Callable[[IO[bytes]], int]] = {
    rb"....(ftyp|moov|mdat|wide)": _read_mp4_size,
    rb"caff": _read_caf_size,
    rb"\x1a\x45\xdf\xa3": _read_matroska_size,
    rb"RIFF....AVI": _read_avi_size,
    rb"\x30\x26\xb2\x75": _read_asf_size,
    rb"OggS": _read_ogg_size,
}
