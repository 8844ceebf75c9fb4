"""Decoding with FFmpeg's libraries. Import this module on first use, because `av` loads slowly."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer

from serflow.audio.truncation import check_length
from serflow.errors import UserError

Blocks = Generator[tuple[np.ndarray, int], None, None]
# Self-contained formats only: no playlist, concat list or other demuxer that opens further inputs.
_RESTRICTIONS = {
    "format_whitelist": "wav,w64,aiff,au,caf,nistsphere,voc,flac,wv,ape,tta,ogg,mp3,aac,loas,ac3,"
    "eac3,amr,qcp,dss,mov,matroska,asf,avi,flv,mpeg,mpegts,mxf",
    "protocol_whitelist": "none",
}
# By default, FFmpeg reads several seconds of a stream before it decodes the first frame.
_LOW_LATENCY_OPTIONS = {"analyzeduration": "100000", "max_probe_packets": "1"}
# Tags can separate the frames of these formats, and a capture can start or end within a frame.
_FRAME_STREAM_DEMUXERS = {"mp3", "aac", "loas", "ac3", "eac3", "amr", "mpeg", "mpegts"}
_EXACT_LENGTH_DEMUXERS = {"flac", "wv", "ape", "tta"}


def decode_file(file: IO[bytes], is_unfinished_wav: bool) -> Blocks:
    """Yield arrays of shape (sample_count, channel_count) with their sample rate in Hz.

    If `is_unfinished_wav`, all bytes after the header are decoded, whatever size it declares.
    """
    return _decode_blocks(_wrap_file(file), {"ignore_length": "1"} if is_unfinished_wav else {})


def decode_stream(chunks: Iterator[bytes]) -> Blocks:
    """Like `decode_file`, for bytes that arrive in `chunks`, without waiting for later chunks."""
    pending = b""

    def read_bytes(size: int) -> bytes:
        nonlocal pending
        pending = pending or next(filter(None, chunks), b"")
        content, pending = pending[:size], pending[size:]
        return content

    return _decode_blocks(SimpleNamespace(read=read_bytes), _LOW_LATENCY_OPTIONS)


def measure_duration(file: IO[bytes]) -> float:
    """Sum the durations of a file's audio packets in seconds, or return 0 if FFmpeg finds none."""
    try:
        with _open_container(_wrap_file(file), _LOW_LATENCY_OPTIONS) as container:
            stream = _select_stream(container)
            duration = sum(packet.duration or 0 for packet in container.demux(stream))
            return float(duration * (stream.time_base or 0))
    except UserError:
        return 0


def _wrap_file(file: IO[bytes]) -> SimpleNamespace:
    """Hide the file's name, so that only its content selects the demuxer."""
    file.seek(0)
    return SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)


@contextmanager
def _open_container(reader: Any, options: dict[str, str]) -> Iterator[InputContainer]:
    problem = "expected audio in a format such as WAV, FLAC, OGG, MP3, M4A or WebM"
    try:
        with av.open(reader, "r", container_options=options | _RESTRICTIONS) as container:
            problem = "truncated or corrupt"
            yield container
    except av.FFmpegError as error:
        raise UserError(f"{problem}; the decoder reports: {error.strerror}") from error


def _select_stream(container: InputContainer) -> av.AudioStream:
    for stream in container.streams.audio:
        if stream.codec_context is not None:
            return stream
    raise UserError("has no audio track in a supported codec")


def _decode_blocks(reader: Any, options: dict[str, str]) -> Blocks:
    with _open_container(reader, options) as container:
        sample_rate = 0
        # The format can change where two files were concatenated. The first sample rate is kept.
        for (*_, frame_rate), frames in itertools.groupby(_decode_frames(container), _get_format):
            sample_rate = sample_rate or frame_rate
            resampler = av.AudioResampler("flt", rate=sample_rate)
            for frame in itertools.chain(frames, [None]):
                for output in resampler.resample(frame):
                    yield output.to_ndarray().reshape(output.samples, -1), sample_rate


def _get_format(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _decode_frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    stream, sample_count = _select_stream(container), 0
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            if container.format.name in _FRAME_STREAM_DEMUXERS:
                continue
            raise
        sample_count += sum(frame.samples for frame in frames)
        yield from frames
    if container.format.name in _EXACT_LENGTH_DEMUXERS:
        check_length(sample_count, stream.duration or 0, "samples")
