import itertools

import numpy as np
import pytest
from helpers import EMODB, needs_emodb
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from serflow import audio
from serflow.audio.voice_activity import split_windows

SAMPLE_RATE = 16_000
TIME = np.arange(6 * SAMPLE_RATE) / SAMPLE_RATE
WHITE_NOISE = np.random.default_rng(0).normal(0, 0.01, len(TIME))
PHASE = 2 * np.pi * 220 * np.cumsum(2 ** (np.array([0, 4, 7, 5])[(TIME * 4).astype(int) % 4] / 12))
SOUNDS = {
    "zeros": 0 * TIME,
    "offset": 0 * TIME + 0.5,
    "three samples": np.ones(3),
    "hum": np.sin(2 * np.pi * 50 * TIME),
    "hiss": WHITE_NOISE,
    "brown noise": lfilter([0.02], [1, -0.999], WHITE_NOISE),
    "gusts": lfilter([1], [1, -0.99], WHITE_NOISE) * (1.2 + np.sin(3 * TIME)),
    "melody": sum(np.sin(h * PHASE / SAMPLE_RATE) / h for h in range(1, 9))
    / np.exp(TIME % 0.25 * 8),
}


@pytest.fixture
def speech(generated_directory):
    return audio.load_audio(generated_directory / "tenor_neutral_00.wav", SAMPLE_RATE)


def list_windows(samples, window_seconds=3, max_buffered_seconds=120, sample_rate=SAMPLE_RATE):
    blocks = [samples.astype(np.float32)]
    return list(split_windows(blocks, sample_rate, window_seconds, max_buffered_seconds))


@pytest.mark.parametrize("name", SOUNDS)
def test_other_sounds_are_not_speech(name):
    assert not any(window.has_speech for window in list_windows(SOUNDS[name]))


def convert_to_whisper(samples):
    """Excite each frame's linear prediction filter with noise."""
    rng, output = np.random.default_rng(0), np.zeros(len(samples))
    emphasized, window = lfilter([1, -0.9], 1, samples), np.hanning(512)
    for start in range(0, len(samples) - 512, 128):
        frame = emphasized[start : start + 512] * window
        correlation = np.correlate(frame, frame, "full")[511:530]
        correlation[0] *= 1.0001
        coefficients = solve_toeplitz(correlation[:-1], correlation[1:])
        noise = lfilter([1], np.r_[1, -coefficients], rng.normal(size=512))
        output[start : start + 512] += window * noise * frame.std() / noise.std()
    return output


@needs_emodb
def test_a_second_of_quiet_or_whispered_speech_is_speech():
    for path in audio.find_audio_files(EMODB)[::60]:
        samples = audio.load_audio(path, SAMPLE_RATE)[:SAMPLE_RATE]
        for quiet in (samples * 1e-3, convert_to_whisper(samples) * 1e-2):
            assert list_windows(quiet)[0].has_speech, path


@pytest.mark.parametrize("sample_rate", [8000, 16_000, 44_100])
def test_windows_cover_the_recording_for_any_block_lengths(speech, sample_rate):
    noise = SOUNDS["brown noise"][: 3 * SAMPLE_RATE] / 10
    samples = np.concatenate([noise, speech, noise, speech], dtype=np.float32)
    samples = audio.resample_audio(samples, SAMPLE_RATE, sample_rate)
    expected = list_windows(samples, sample_rate=sample_rate)
    assert [window.has_speech for window in expected] == [False, True, False, True]
    assert len(expected[1].samples) / sample_rate < len(speech) / SAMPLE_RATE + 1
    np.testing.assert_array_equal(np.concatenate([w.samples for w in expected]), samples)
    blocks = np.split(samples, np.sort(np.random.default_rng(0).integers(len(samples), size=40)))
    actual = list(split_windows(blocks, sample_rate, 3, 120))
    assert [len(w.samples) for w in actual] == [len(w.samples) for w in expected]


def test_speech_with_short_pauses_has_equal_windows(speech):
    samples = np.tile(np.pad(speech, 8000), 5)
    lengths = [len(window.samples) for window in list_windows(samples)]
    assert len(lengths) == round(len(samples) / SAMPLE_RATE / 3)
    assert max(lengths) - min(lengths) < len(lengths)


@pytest.mark.parametrize("gain", [0, 1])
def test_an_endless_stream_has_bounded_latency(speech, gain):
    counter = itertools.count()
    windows = split_windows((gain * speech for _ in counter), SAMPLE_RATE, 3, 0)
    yielded_length = sum(len(window.samples) for window in itertools.islice(windows, 4))
    assert (next(counter) * len(speech) - yielded_length) / SAMPLE_RATE < 5
