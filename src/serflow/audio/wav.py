"""Find the true end of the audio in a WAV file, whose header may declare no size or a wrong one."""

import io
import itertools
import math
import re
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np

from serflow.audio.libsndfile import decode_sound_file, open_sound_file
from serflow.audio.sources import CHUNK_BYTES, read_chunks
from serflow.audio.truncation import MIN_PLACEHOLDER_SIZE, check_byte_count
from serflow.errors import UserError

_MAX_CHUNK_COUNT = 100
_MAX_HEADER_BYTES = 2**20
_MIN_UNDECLARED_BYTES = 256
# Integer, float, A-law, mu-law, or the extensible format, which holds one of them.
_PCM_FORMAT_PATTERN = re.compile(rb"fmt .\0\0\0([\x01\x03\x06\x07]\0|\xfe\xff)", re.DOTALL)
# A chunk with a size under 16 MB, or an ID3 or APE tag.
_METADATA_PATTERN = re.compile(rb".?([\w ]{4}...\0|ID3[\x02-\x04]|TAG|APETAGEX)", re.DOTALL)


def is_wav(header: bytes) -> bool:
    """Return whether `header` starts a RIFF WAVE or RF64 file."""
    return header[:4] in (b"RIFF", b"RF64") and header[8:12] == b"WAVE"


def is_pcm(header: bytes) -> bool:
    """Return whether `header` starts a WAV file whose samples are coded independently."""
    return is_wav(header) and _PCM_FORMAT_PATTERN.search(header) is not None


def has_undeclared_data(file: IO[bytes]) -> bool:
    """Return whether audio follows the declared data, as when a recorder was interrupted."""
    data_offset, data_size = _find_data_chunk(file)
    if not data_offset:
        return False
    file_size = file.seek(0, io.SEEK_END)
    check_byte_count(file_size, data_offset + data_size)
    if data_offset + data_size >= file_size:
        return False
    file.seek(data_offset + data_size)
    return any(_read_undeclared_data(read_chunks(file)))


def decode_stream(chunks: Iterator[bytes]) -> Iterator[tuple[np.ndarray, int]]:
    """Decode a WAV stream for which `is_pcm` holds, one block for each of `chunks`.

    FFmpeg would wait for the first 64 kB, and would trust the declared size.
    """
    content, data_offset, data_size = b"", 0, 0
    while not data_offset:
        if len(content) > _MAX_HEADER_BYTES or not (chunk := next(chunks, b"")):
            raise UserError("truncated or corrupt: the WAV header has no data chunk")
        content += chunk
        data_offset, data_size = _find_data_chunk(io.BytesIO(content))
    format_offset = content.index(b"fmt ")
    format_size, _, channel_count, _, _, _, bit_depth = struct.unpack_from(
        "<IHHIIHH", content + bytes(16), format_offset + 4
    )
    frame_size = max(1, channel_count * math.ceil(bit_depth / 8))
    format_chunk = content[format_offset : format_offset + 8 + format_size + format_size % 2]
    header = b"RIFF\xff\xff\xff\xffWAVE" + format_chunk + b"data\xff\xff\xff\xff"
    pending = b""
    for chunk in _read_audio_data(itertools.chain([content[data_offset:]], chunks), data_size):
        pending += chunk
        if size := len(pending) // frame_size * frame_size:
            sound = open_sound_file(io.BytesIO(header + pending[:size]))
            if sound is None:
                raise UserError("corrupt: the WAV header has an invalid format chunk")
            with sound:
                yield from decode_sound_file(sound, 0)
            pending = pending[size:]


def _read_audio_data(chunks: Iterator[bytes], declared_size: int) -> Iterator[bytes]:
    if not 0 < declared_size < MIN_PLACEHOLDER_SIZE:
        yield from chunks
        return
    size = 0
    for chunk in chunks:
        data = chunk[: declared_size - size]
        size += len(data)
        yield data
        if size == declared_size:
            yield from _read_undeclared_data(itertools.chain([chunk[len(data) :]], chunks))
            return
    check_byte_count(size, declared_size)


def _read_undeclared_data(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the bytes after the declared data, unless they are padding or metadata."""
    zero_count, trailer = 0, b""
    while len(trailer) < _MIN_UNDECLARED_BYTES and (chunk := next(chunks, None)) is not None:
        stripped = (trailer + chunk).lstrip(b"\0")
        zero_count, trailer = zero_count + len(trailer) + len(chunk) - len(stripped), stripped
    if is_wav(trailer):
        raise UserError("contains a second WAV file after the first; expected one header")
    if len(trailer) >= _MIN_UNDECLARED_BYTES and not _METADATA_PATTERN.match(trailer):
        for start in range(0, zero_count, CHUNK_BYTES):
            yield bytes(min(CHUNK_BYTES, zero_count - start))
        yield from itertools.chain([trailer], chunks)


def _find_data_chunk(file: IO[bytes]) -> tuple[int, int]:
    """Return the offset and the declared size of the audio data, or zeros if there is none."""
    offset, rf64_size = 12, None
    for _ in range(_MAX_CHUNK_COUNT):
        file.seek(offset)
        if len(chunk_header := file.read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", chunk_header)
        if name == b"ds64":
            rf64_size = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            return offset + 8, size if rf64_size is None else rf64_size
        offset += 8 + size + size % 2
    return 0, 0
