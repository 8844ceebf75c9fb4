"""Whole clips, streams, windows and segments."""

import io
import math
import os
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile

from serflow.audio import (
    load_audio,
    read_audio,
    read_segments,
    read_windows,
    resample_audio,
    stream_audio,
)
from serflow.audio.encoding import encode_audio
from serflow.errors import UserError


@pytest.fixture
def recording(tmp_path, make_signal, monkeypatch):
    """The path and samples of 10 s at 8 kHz, which are decoded in many blocks."""
    monkeypatch.setattr("serflow.audio.libsndfile._BLOCK_VALUE_COUNT", 3000)
    samples = make_signal(10, 8000)
    soundfile.write(tmp_path / "session.wav", samples, 8000)
    return tmp_path / "session.wav", samples


@pytest.mark.parametrize("source_rate", [8000, 16_000, 44_100])
def test_load_audio_keeps_the_frequency_and_level_of_a_tone(tmp_path, source_rate):
    tone = 0.4 * np.sin(2 * np.pi * 440 * np.arange(source_rate) / source_rate)
    soundfile.write(tmp_path / "tone.wav", tone, source_rate)
    samples = load_audio(tmp_path / "tone.wav", 16_000)
    assert (samples.shape, samples.dtype) == ((16_000,), np.float32)
    assert np.abs(np.fft.rfft(samples)).argmax() == 440
    assert samples.std() == pytest.approx(0.4 / np.sqrt(2), rel=0.01)


def test_resample_rounds_the_length_up():
    assert len(resample_audio(np.ones(1000, np.float32), 44_100, 16_000)) == 363


def test_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.wav: no such file"):
        read_audio(tmp_path / "absent.wav")


def test_file_object_is_read_from_its_position(recording):
    path, samples = recording
    file = io.BytesIO(b"prefix" + path.read_bytes())
    file.seek(6)
    np.testing.assert_array_equal(read_audio(file)[0], samples)
    assert not file.closed


@pytest.mark.parametrize(("name", "duration"), [("a.wav", "601"), ("a.flac", "more than 600")])
def test_clip_limit_is_stated(tmp_path, name, duration):
    soundfile.write(tmp_path / name, np.zeros(60_000), 100)
    assert len(read_audio(tmp_path / name)[0]) == 60_000
    soundfile.write(tmp_path / name, np.zeros(60_100), 100)
    with pytest.raises(UserError, match=f"{name}: lasts {duration} s; the limit is 600 s"):
        read_audio(tmp_path / name)


def test_pipe_limit_is_stated(recording, make_pipe, monkeypatch):
    monkeypatch.setattr("serflow.audio.sources.MAX_CLIP_BYTES", 10_000)
    with pytest.raises(UserError, match="exceeds the limit of 1e-05 GB"):
        read_audio(make_pipe(recording[0].read_bytes()))


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("mp3", "libmp3lame"), ("webm", "libopus")]
)
def test_named_pipe_yields_a_window_before_the_rest_is_written(
    tmp_path, make_signal, container, codec
):
    content = encode_audio(make_signal(6), 16_000, container, codec, 64_000)
    path, window_received, wait_results = tmp_path / "pipe", threading.Event(), []
    os.mkfifo(path)

    def write_in_two_parts():
        with path.open("wb") as pipe:
            pipe.write(content[: len(content) // 4])
            pipe.flush()
            wait_results.append(window_received.wait(timeout=10))
            pipe.write(content[len(content) // 4 :])

    writer = threading.Thread(target=write_in_two_parts, daemon=True)
    writer.start()
    durations = []
    for samples, sample_rate in read_windows(path, 1.1):
        window_received.set()
        durations.append(len(samples) / sample_rate)
    writer.join()
    assert wait_results == [True]
    assert durations == [1.1] * 5 + [pytest.approx(0.5, abs=0.1)]


@pytest.mark.parametrize(
    ("window_seconds", "expected_lengths"),
    [(3, [26_667, 26_667, 26_666]), (5, [40_000] * 2), (60, [80_000])],
)
@pytest.mark.parametrize("declared_size", [160_000, 1000])
def test_windows_of_a_file_are_equal_parts(
    recording, window_seconds, expected_lengths, declared_size
):
    path, samples = recording
    content = bytearray(path.read_bytes())
    content[40:44] = declared_size.to_bytes(4, "little")
    path.write_bytes(content)
    windows = [window for window, _ in read_windows(path, window_seconds)]
    assert [len(window) for window in windows] == expected_lengths
    np.testing.assert_array_equal(np.concatenate(windows), samples)


def test_segments_equal_slices_of_the_recording(recording):
    path, samples = recording
    bounds = np.sort(np.random.default_rng(0).choice(80_000, (60, 2), replace=False)).tolist()
    spans = [(start / 8000, stop / 8000) for start, stop in bounds] + [(7, math.inf), (9, 10.05)]
    bounds += [(56_000, None), (72_000, None)]
    segments = list(read_segments(path, spans))
    assert sorted(index for index, _, _ in segments) == list(range(len(spans)))
    for index, segment, sample_rate in segments:
        assert sample_rate == 8000
        np.testing.assert_array_equal(segment, samples[slice(*bounds[index])])


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ((9, 10.5), "from 9 s to 10.5 s is past the end of the recording, at 10.000 s"),
        ((10, math.inf), "from 10 s to the end is past the end"),
        ((3, 2), "from 3 s to 2 s is invalid"),
        ((-1, 2), "from -1 s to 2 s is invalid"),
        ((math.nan, 2), "from nan s to 2 s is invalid"),
        ((0, 601), "from 0 s to 601 s exceeds the limit of 600 s"),
    ],
)
def test_invalid_segment_is_named(recording, span, message):
    with pytest.raises(UserError, match=f"session.wav: the segment {message}"):
        list(read_segments(recording[0], [(0, 1), span]))


def test_long_recording_is_read_in_bounded_memory(tmp_path):
    path, sample_count = tmp_path / "long.flac", 2000 * 8000
    soundfile.write(path, np.zeros(sample_count, np.int16), 8000)
    tracemalloc.start()
    try:
        assert sum(len(block) for block, _ in stream_audio(path)) == sample_count
        assert sum(len(window) for window, _ in read_windows(path, 5)) == sample_count
        segments = read_segments(path, [(1990, math.inf), (1, 3)])
        assert [(index, len(samples)) for index, samples, _ in segments] == [
            (1, 16_000),
            (0, 80_000),
        ]
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 * sample_count / 2
    with pytest.raises(UserError, match="from 5 s to the end exceeds the limit of 600 s"):
        list(read_segments(path, [(5, math.inf)]))
