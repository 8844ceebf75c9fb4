"""Select the decoder for a file, and convert its output to validated mono blocks."""

import itertools
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, NamedTuple

import numpy as np

from serflow.audio import libsndfile, wav
from serflow.audio.sources import read_chunks, spool_chunks
from serflow.audio.truncation import check_container_size
from serflow.errors import UserError

MAX_SAMPLE_RATE = 384_000
# Packets last longer than their samples by the codec's delay and padding.
_MAX_PADDING_SECONDS, _MAX_PADDING_SAMPLES = 0.15, 3456
_MIN_DOWNMIX_POWER_RATIO = 0.2  # of the channels' sum to their total; 1 if they are independent
_COVARIANCE_STRIDE = 13  # in samples; a subset estimates the sign of a correlation well enough
_FILE_HEADER_BYTES, _STREAM_HEADER_BYTES = 1024, 128
_XING_PATTERN = re.compile(rb"\0(?:Xing|Info)\0\0\0.(....)", re.DOTALL)
# MP3 or AAC, Ogg, FLAC, Matroska, AU, AMR, MPEG-TS, and MP4 that starts with its packet table.
_STREAMABLE_PATTERN = re.compile(
    rb"ID3|\xff|OggS|fLaC|\x1a\x45\xdf\xa3|\.snd|#!AMR|G\x40|....ftyp.{8,48}moov", re.DOTALL
)


class DecodedAudio(NamedTuple):
    """A recording whose `blocks` are decoded on demand, each of shape (block_length,).

    `sample_count` is None unless it is known exactly before decoding.
    """

    blocks: Iterator[np.ndarray]
    sample_rate: int
    sample_count: int | None


@contextmanager
def decode_file(file: IO[bytes]) -> Iterator[DecodedAudio]:
    """Decode a seekable file: with libsndfile if that reads all of it, or else with FFmpeg."""
    file.seek(0)
    header = file.read(_FILE_HEADER_BYTES)
    _check_header(header)
    check_container_size(file, header)
    is_unfinished_wav = wav.is_wav(header) and wav.has_undeclared_data(file)
    if not is_unfinished_wav and (sound := libsndfile.open_sound_file(file)) is not None:
        with sound:
            libsndfile.check_truncation(sound, header)
            if sound.format not in ("FLAC", "OGG") and not sound.subtype.startswith("MPEG"):
                yield _build_audio(libsndfile.decode_sound_file(sound, 0), sound.frames)
                return
            offset = file.tell()  # libsndfile may be reading the same file object
            min_sample_count = _find_min_sample_count(sound, file)
            file.seek(offset)
            if min_sample_count is not None:
                yield _build_audio(libsndfile.decode_sound_file(sound, min_sample_count), None)
                return
    from serflow.audio import ffmpeg

    with closing(ffmpeg.decode_file(file, is_unfinished_wav)) as blocks:
        yield _build_audio(blocks, None)


@contextmanager
def decode_stream(file: IO[bytes]) -> Iterator[DecodedAudio]:
    """Decode a file that is not seekable: as its bytes arrive, if its format allows that."""
    chunks, header = read_chunks(file), b""
    while len(header) < _STREAM_HEADER_BYTES and (chunk := next(chunks, b"")):
        header += chunk
    chunks = itertools.chain([header], chunks)
    if wav.is_pcm(header):
        yield _build_audio(wav.decode_stream(chunks), None)
    elif _STREAMABLE_PATTERN.match(header):
        from serflow.audio import ffmpeg

        with closing(ffmpeg.decode_stream(chunks)) as blocks:
            yield _build_audio(blocks, None)
    else:
        with spool_chunks(chunks) as copy, decode_file(copy) as audio:
            yield audio


def _check_header(header: bytes) -> None:
    if not header:
        raise UserError("the file is empty")
    if header.startswith(b"version https://git-lfs"):
        raise UserError("a Git LFS pointer, not audio; fetch it with `git lfs pull`")


def _find_min_sample_count(sound: libsndfile.SequentialSoundFile, file: IO[bytes]) -> int | None:
    """Return how many samples libsndfile must decode, or None if it would stop before the end.

    In a compressed file it stops at the declared or estimated length, or where the format changes.
    """
    from serflow.audio import ffmpeg

    sample_count: int = sound.frames
    if sound.subtype.startswith("MPEG") and not _has_xing_frame_count(file):
        sample_count = libsndfile.count_decodable_samples(file)
    tolerance = max(round(_MAX_PADDING_SECONDS * sound.samplerate), _MAX_PADDING_SAMPLES)
    if ffmpeg.measure_duration(file) * sound.samplerate > sample_count + tolerance:
        return None
    return sample_count if sound.format == "FLAC" else sample_count - tolerance


def _has_xing_frame_count(file: IO[bytes]) -> bool:
    file.seek(0)
    tag = file.read(10)
    tag_size = sum(byte << 7 * i for i, byte in enumerate(reversed(tag[6:])))  # 7 bits per byte
    file.seek(tag_size if tag.startswith(b"ID3") else 0)
    match = _XING_PATTERN.search(file.read(_FILE_HEADER_BYTES))
    return match is not None and any(match[1])


def _build_audio(
    blocks: Iterator[tuple[np.ndarray, int]], sample_count: int | None
) -> DecodedAudio:
    first_block, sample_rate = next(blocks, (None, 0))
    if first_block is None:
        raise UserError("contains no samples")
    if sample_rate > MAX_SAMPLE_RATE:
        raise UserError(f"the sample rate is {sample_rate} Hz; the limit is {MAX_SAMPLE_RATE} Hz")
    arrays = itertools.chain([first_block], (block for block, _ in blocks))
    return DecodedAudio(_downmix_blocks(arrays), sample_rate, sample_count)


def _downmix_blocks(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Average the channels. If they have canceled so far, first invert those opposite the first."""
    covariance = np.zeros((1, 1))
    for block in blocks:
        if not np.isfinite(block).all():
            raise UserError("contains samples that are NaN or infinite")
        channel_count = block.shape[1]
        if channel_count == 1:
            yield block[:, 0]
            continue
        if len(covariance) != channel_count:
            covariance = np.zeros((channel_count, channel_count))
        channels = np.array(block[::_COVARIANCE_STRIDE].T, np.float64, order="C")
        channels -= channels.mean(axis=1, keepdims=True)
        covariance += channels @ channels.T
        if covariance.sum() < _MIN_DOWNMIX_POWER_RATIO * covariance.trace():
            yield np.where(covariance[0] < 0, -block, block).mean(axis=1)
        else:
            yield block.mean(axis=1)
