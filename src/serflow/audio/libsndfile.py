"""Decoding with libsndfile, which is several times faster than FFmpeg on short WAV files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import IO

import numpy as np
import soundfile

from serflow.audio.sources import PathReader
from serflow.audio.truncation import check_byte_count, check_length
from serflow.errors import UserError

_BLOCK_VALUE_COUNT = 2**20
_MAX_SAMPLE_COUNT = 2**62  # libsndfile reports an unknown length as a larger number
# libsndfile reports most truncations only in its log.
_SIZE_LOG_PATTERN = re.compile(r"(?:data|SSND|BODY|Data Size|riff) *: (\d+) \(should be (\d+)\)")
_SPHERE_COUNT_PATTERN = re.compile(rb"NIST_1A.*sample_count -i (\d+)", re.DOTALL)


class SequentialSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    """A `SoundFile` that does not seek after each read, which would corrupt blocks of MP3."""

    def seekable(self) -> bool:
        return False


def open_sound_file(file: IO[bytes]) -> SequentialSoundFile | None:
    """Open `file`, or return None if libsndfile cannot read it or finds no length in it."""
    file.seek(0)
    # With a path, libsndfile reads without Python callbacks and finds MP3 frames after padding.
    source = os.fsencode(file.name) if isinstance(file, PathReader) else _wrap_file(file)
    try:
        sound = SequentialSoundFile(source)
    except (soundfile.LibsndfileError, TypeError):  # TypeError is for the suffix .raw
        return None
    if 0 < sound.frames < _MAX_SAMPLE_COUNT:
        return sound
    sound.close()
    return None


def decode_sound_file(
    sound: SequentialSoundFile, min_sample_count: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield arrays of shape (sample_count, channel_count) with their sample rate in Hz.

    Raises `UserError` at the end if there were fewer than `min_sample_count` samples.
    """
    sample_count, declared_count = 0, sound.frames
    while sample_count < declared_count:
        block_length = min(_BLOCK_VALUE_COUNT // sound.channels, declared_count - sample_count)
        try:
            block = sound.read(block_length, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            reason = error.error_string
            raise UserError(f"truncated or corrupt; the decoder reports: {reason}") from error
        if not len(block):
            break
        sample_count += len(block)
        yield block, sound.samplerate
    if sample_count < min_sample_count:
        check_length(sample_count, declared_count, "samples")


def count_decodable_samples(file: IO[bytes]) -> int:
    """Decode `file` and return its sample count, or 0 if libsndfile fails on it."""
    if (sound := open_sound_file(file)) is None:
        return 0
    with sound, suppress(UserError):
        return sum(len(block) for block, _ in decode_sound_file(sound, 0))
    return 0


def check_truncation(sound: SequentialSoundFile, header: bytes) -> None:
    """Raise `UserError` if the header of an uncompressed format declares more data than exists."""
    log = sound.extra_info
    if "(should be" in log:
        for declared_size, actual_size in _SIZE_LOG_PATTERN.findall(log):
            check_byte_count(int(actual_size), int(declared_size))
    if "to be a truncated file" in log or "to be truncated" in log:
        raise UserError("truncated: the file ends before the length that its header declares")
    if match := _SPHERE_COUNT_PATTERN.match(header):
        check_length(sound.frames, int(match[1]), "samples")


def _wrap_file(file: IO[bytes]) -> SimpleNamespace:
    """Ignore a seek to an invalid offset from a header, which cffi would print as a traceback."""

    def seek_if_valid(offset: int, whence: int) -> None:
        with suppress(ValueError, OverflowError, OSError):
            file.seek(offset, whence)

    return SimpleNamespace(read=file.read, seek=seek_if_valid, tell=file.tell)
