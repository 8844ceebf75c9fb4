import numpy as np
import pytest
import soundfile

from serflow.config.condition import ConditionConfig
from serflow.errors import UserError
from serflow.features.conditions import Degradation

TIME = np.arange(16_000) / 16_000


def generate_tone(hertz):
    return (0.3 * np.sin(2 * np.pi * hertz * TIME)).astype("float32")


def degrade_clip(samples, **settings):
    return Degradation(ConditionConfig(**settings))(samples, 16_000)


def to_decibels(samples, reference):
    return 20 * np.log10(samples.std() / reference.std())


@pytest.mark.parametrize("snr", [-5, 0, 20])
def test_noise_has_the_given_snr_and_depends_on_the_clip_alone(snr):
    tone = generate_tone(440)
    noisy, _ = degrade_clip(tone, snr=snr)
    assert to_decibels(tone, noisy - tone) == pytest.approx(snr, abs=0.01)
    np.testing.assert_array_equal(noisy, degrade_clip(tone, snr=snr)[0])
    other_noise = degrade_clip(-tone, snr=snr)[0] + tone
    assert abs(np.corrcoef(noisy - tone, other_noise)[0, 1]) < 0.05


def test_noise_from_a_directory_is_resampled_looped_and_tracked(tmp_path):
    config = ConditionConfig(snr=10, noise_directory=tmp_path)
    with pytest.raises(UserError, match="has no audio files"):
        Degradation(config)
    soundfile.write(tmp_path / "hum.wav", generate_tone(2000)[:4000], 8000)  # 1 kHz for 0.5 s
    tone, digest = generate_tone(440), Degradation(config).compute_noise_digest()
    noise = Degradation(config)(tone, 16_000)[0] - tone
    assert np.abs(np.fft.rfft(noise)).argmax() == 1000
    assert to_decibels(tone, noise[8000:]) == pytest.approx(10, abs=0.1)
    soundfile.write(tmp_path / "hum.wav", generate_tone(100), 8000)
    assert Degradation(config).compute_noise_digest() != digest


def test_a_telephone_passes_only_its_band_with_8_bits():
    outputs = {
        hertz: degrade_clip(generate_tone(hertz), telephone=True) for hertz in (80, 1003, 6000)
    }
    gains = {
        hertz: to_decibels(outputs[hertz][0][800:-800] + 1e-9 * TIME[:6400], generate_tone(hertz))
        for hertz in outputs
    }
    assert gains[1003] == pytest.approx(0, abs=0.2)
    assert max(gains[80], gains[6000]) < -40
    assert outputs[1003][1] == 8000
    assert len(np.unique(outputs[1003][0])) <= 256


def test_reverberation_decays_by_60_db_in_the_given_time():
    response, _ = degrade_clip(np.eye(1, 16_000, dtype="float32")[0], reverberation_seconds=0.5)
    assert to_decibels(response[4400:5200], response[400:1200]) == pytest.approx(-30, abs=1)
    assert response[0] ** 2 == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("codec", ["mp3", "aac", "opus"])
def test_a_codec_keeps_a_tone_and_changes_its_samples(codec):
    tone = generate_tone(440)
    coded, sample_rate = degrade_clip(tone, codec=codec, kilobits=16)
    assert np.abs(np.fft.rfft(coded, sample_rate)).argmax() == 440
    assert len(coded) / sample_rate == pytest.approx(1, abs=0.1)
    assert np.abs(coded[:16_000] - tone).max() > 1e-3
