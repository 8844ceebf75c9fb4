"""Read a recording whole, in blocks, in windows or in segments, as mono float32 samples.

A source is a path (of a file, a member of a zip file or a named pipe) or a binary file object,
which is read from its current position. Every failure is a `UserError` that names the source.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from serflow.audio.decoding import DecodedAudio, decode_file, decode_stream
from serflow.audio.resampling import resample_audio
from serflow.audio.sources import (
    AudioSource,
    has_random_access,
    open_source,
    read_chunks,
    spool_chunks,
)
from serflow.errors import UserError

MAX_CLIP_SECONDS = 600
_END_TOLERANCE_SECONDS = 0.1  # for rounded times, and for decoders that differ in padding


def read_audio(source: AudioSource) -> tuple[np.ndarray, int]:
    """Decode a clip of at most `MAX_CLIP_SECONDS`.

    Parameters
    ----------
    source : Path or binary file object

    Returns
    -------
    samples : np.ndarray of float32, shape (sample_count,)
    sample_rate : int
        In Hz.
    """
    with _decode_with_random_access(source) as audio:
        limit = f"the limit is {MAX_CLIP_SECONDS} s per clip"
        max_sample_count = MAX_CLIP_SECONDS * audio.sample_rate
        if audio.sample_count and audio.sample_count > max_sample_count:
            raise UserError(f"lasts {math.ceil(audio.sample_count / audio.sample_rate)} s; {limit}")
        blocks, sample_count = [], 0
        for block in audio.blocks:
            blocks.append(block)
            if (sample_count := sample_count + len(block)) > max_sample_count:
                raise UserError(f"lasts more than {MAX_CLIP_SECONDS} s; {limit}")
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks), audio.sample_rate


def load_audio(source: AudioSource, sample_rate: int) -> np.ndarray:
    """Decode a clip and resample it, with the same values as `librosa.load`.

    Parameters
    ----------
    source : Path or binary file object
    sample_rate : int
        Of the result, in Hz.

    Returns
    -------
    np.ndarray of float32, shape (sample_count,)
    """
    return resample_audio(*read_audio(source), sample_rate)


def stream_audio(source: AudioSource) -> Iterator[tuple[np.ndarray, int]]:
    """Decode a recording of any length in bounded memory, and a pipe as its data arrives.

    Parameters
    ----------
    source : Path or binary file object

    Yields
    ------
    samples : np.ndarray of float32, shape (block_length,)
        Consecutive blocks of any length.
    sample_rate : int
        In Hz, the same for all blocks.
    """
    with open_source(source) as file:
        decode = decode_file if has_random_access(file) else decode_stream
        with decode(file) as audio:
            for block in audio.blocks:
                yield block, audio.sample_rate


def read_windows(source: AudioSource, window_seconds: float) -> Iterator[tuple[np.ndarray, int]]:
    """Decode a recording of any length in consecutive windows.

    Parameters
    ----------
    source : Path or binary file object
    window_seconds : float
        A file is divided into the equal windows that are nearest to this duration. A pipe has
        no known length, so its windows have exactly this duration, except for the last.

    Yields
    ------
    samples : np.ndarray of float32, shape (window_length,)
    sample_rate : int
        In Hz.
    """
    with open_source(source) as file, ExitStack() as stack:
        if has_random_access(file):
            with decode_file(file) as audio:
                sample_count = audio.sample_count or sum(map(len, audio.blocks))
            window_count = max(1, round(sample_count / audio.sample_rate / window_seconds))
            window_length = math.ceil(sample_count / window_count)
            audio = stack.enter_context(decode_file(file))
        else:
            audio = stack.enter_context(decode_stream(file))
            window_length = max(1, round(window_seconds * audio.sample_rate))
        buffer, start = _SampleBuffer(audio.blocks), 0
        while len(samples := buffer.read_slice(start, start + window_length)):
            yield samples, audio.sample_rate
            start += window_length


def read_segments(
    path: Path, spans: Sequence[tuple[float, float]]
) -> Iterator[tuple[int, np.ndarray, int]]:
    """Decode segments of a recording of any length, in one pass and in bounded memory.

    Parameters
    ----------
    path : Path
    spans : sequence of (float, float)
        The start and end of each segment in seconds, in any order, possibly overlapping. An end
        of `math.inf` is the end of the recording. A segment lasts at most `MAX_CLIP_SECONDS`.

    Yields
    ------
    span_index : int
        The index in `spans`. Segments are yielded in the order of their starts.
    samples : np.ndarray of float32, shape (segment_length,)
    sample_rate : int
        In Hz.
    """
    with _decode_with_random_access(path) as audio:
        buffer = _SampleBuffer(audio.blocks)
        for span_index in sorted(range(len(spans)), key=spans.__getitem__):
            samples = _read_segment(buffer, audio.sample_rate, *spans[span_index])
            yield span_index, samples, audio.sample_rate


class _SampleBuffer:
    """Slices of a sequence of blocks. `start` must not decrease between calls."""

    def __init__(self, blocks: Iterator[np.ndarray]) -> None:
        self._pending_blocks = blocks
        self._blocks: deque[tuple[int, np.ndarray]] = deque()  # with the index of the first sample
        self.decoded_count = 0

    def read_slice(self, start: int, stop: int) -> np.ndarray:
        while self._blocks and self._blocks[0][0] + len(self._blocks[0][1]) <= start:
            self._blocks.popleft()
        while self.decoded_count < stop and (block := next(self._pending_blocks, None)) is not None:
            if self.decoded_count + len(block) > start:
                self._blocks.append((self.decoded_count, block))
            self.decoded_count += len(block)
        needed_blocks = itertools.takewhile(lambda item: item[0] < stop, self._blocks)
        slices = [block[max(0, start - offset) : stop - offset] for offset, block in needed_blocks]
        return np.concatenate(slices) if slices else np.empty(0, np.float32)


@contextmanager
def _decode_with_random_access(source: AudioSource) -> Iterator[DecodedAudio]:
    """Copy a pipe first, so that its samples are identical to those of the same file."""
    with open_source(source) as file, ExitStack() as stack:
        if not has_random_access(file):
            file = stack.enter_context(spool_chunks(read_chunks(file)))
        yield stack.enter_context(decode_file(file))


def _read_segment(buffer: _SampleBuffer, sample_rate: int, start: float, end: float) -> np.ndarray:
    segment = f"the segment from {start:.10g} s to " + (
        "the end" if end == math.inf else f"{end:.10g} s"
    )
    if not 0 <= start < end:
        raise UserError(f"{segment} is invalid; expected 0 <= start < end")
    limit_message = f"{segment} exceeds the limit of {MAX_CLIP_SECONDS} s per clip"
    if start + MAX_CLIP_SECONDS < end < math.inf:
        raise UserError(limit_message)
    stop_seconds = min(end, start + MAX_CLIP_SECONDS + 1)
    start_index, stop_index = round(start * sample_rate), round(stop_seconds * sample_rate)
    samples = buffer.read_slice(start_index, max(stop_index, start_index + 1))
    duration = buffer.decoded_count / sample_rate
    if not len(samples) or (
        buffer.decoded_count < stop_index and duration + _END_TOLERANCE_SECONDS < end < math.inf
    ):
        raise UserError(f"{segment} is past the end of the recording, at {duration:.3f} s")
    if end == math.inf and len(samples) > MAX_CLIP_SECONDS * sample_rate:
        raise UserError(limit_message)
    return samples
