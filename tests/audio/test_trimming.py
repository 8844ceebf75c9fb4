import numpy as np
import pytest

from serflow.audio.trimming import trim_and_normalize


@pytest.mark.parametrize("gain", [0.01, 1])
def test_trim_and_normalize_removes_gain_and_silence(gain):
    square_wave = np.tile([1.0, -1.0], 2000)
    samples = gain * np.concatenate([np.zeros(800), square_wave, 0.001 * square_wave])
    np.testing.assert_allclose(trim_and_normalize(samples, 16_000), 0.25 * square_wave)


def test_trim_and_normalize_keeps_silence():
    np.testing.assert_array_equal(trim_and_normalize(np.zeros(900), 16_000), np.zeros(900))
