import librosa
import numpy as np
import pytest
import soundfile
from scipy.signal import sawtooth

from serflow.features import mfez
from serflow.features.pitch import estimate_period, estimate_pitch

SAMPLE_RATE = mfez.SAMPLE_RATE
TIME = np.arange(SAMPLE_RATE) / SAMPLE_RATE


def extract_statistics(samples, **settings):
    extractor = mfez.MfezExtractor(mfez.MfezConfig(kind="mfez", **settings))
    return extractor.extract_features(samples.astype("float32"), None).reshape(16, 8)


def track_pitch(samples):
    return estimate_pitch(mfez.split_frames(samples, mfez.PITCH_FRAME_LENGTH), SAMPLE_RATE, 400)


@pytest.mark.parametrize("hertz", [70, 110, 220, 440])
def test_the_pitch_of_a_noisy_sawtooth_is_its_frequency(hertz):
    noise = np.random.default_rng(0).normal(0, 0.03, len(TIME))
    np.testing.assert_allclose(
        track_pitch(sawtooth(2 * np.pi * hertz * TIME) + noise)[3:-3], hertz, rtol=0.01
    )


def test_periods_equal_librosas_yin(generated_directory):
    paths = sorted(generated_directory.glob("*.wav"))[::5]
    samples = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])
    expected = librosa.yin(
        samples, sr=SAMPLE_RATE, fmin=60, fmax=600, frame_length=768, hop_length=160
    )
    actual = SAMPLE_RATE / estimate_period(mfez.split_frames(samples, 768), SAMPLE_RATE)
    np.testing.assert_allclose(actual, expected, rtol=1e-4)


def test_noise_and_silence_are_unvoiced():
    assert np.isnan(track_pitch(np.random.default_rng(0).normal(size=len(TIME)))).all()
    assert not extract_statistics(np.zeros(999))[:6].any()


@pytest.mark.parametrize(("positions", "frames_per_unit"), [("relative", 1), ("absolute", 201)])
def test_a_glide_between_pauses_has_its_range_and_slope(positions, frames_per_unit):
    glide = librosa.chirp(fmin=100, fmax=200, sr=SAMPLE_RATE, duration=1, linear=True)
    high, low, _, *times, mean, slope, _ = extract_statistics(
        np.pad(glide, 8000), positions=positions
    )[4]
    np.testing.assert_allclose(
        [high, low, mean, slope * frames_per_unit], [200, 100, 150, 200], rtol=0.03
    )
    np.testing.assert_allclose(np.divide(times, frames_per_unit), [0.75, 0.25], atol=0.02)


def test_a_tone_has_its_crossings_and_energy():
    values = extract_statistics(0.5 * np.sin(2 * np.pi * 400 * TIME + 0.1))
    assert values[0, 0] == pytest.approx(2 * 400 * 0.025, abs=1)
    assert values[2, 0] == pytest.approx(0.5**2 / 2 * (np.hamming(400) ** 2).sum(), rel=0.01)


def test_cepstra_equal_librosa():
    samples = np.random.default_rng(0).normal(0, 0.1, len(TIME))
    frames = {"n_fft": 512, "win_length": 400, "hop_length": 160, "window": np.hamming(400)}
    emphasized = librosa.effects.preemphasis(samples, coef=0.97, zi=0)
    bands = {"n_mels": 24, "htk": True, "norm": None}
    power = librosa.feature.melspectrogram(y=emphasized, sr=SAMPLE_RATE, **frames, **bands)
    expected = librosa.feature.mfcc(S=np.log(power), n_mfcc=11)[1:]
    np.testing.assert_allclose(extract_statistics(samples)[6:, 5], expected.mean(axis=1), atol=1e-3)


def test_statistics_equal_a_worked_example():
    slope = np.polyfit([0, 0.5, 0.75], [1, 5, 3], 1)[0]
    expected = [5, 1, 4, 0.5, 0, 3, slope, np.sqrt(8 / 3)]
    np.testing.assert_allclose(mfez.compute_statistics(np.array([1, np.nan, 5, 3])), expected)


def test_a_single_sample_gives_finite_values():
    assert np.isfinite(extract_statistics(np.ones(1))).all()
