import numpy as np
import pytest
from helpers import extend_model

from serflow.config.loading import load_config
from serflow.models.crops import extract_evaluation_crops
from serflow.registry import FEATURE_EXTRACTORS
from serflow.training.augmentation import Augmenter, augment_batch

EXTRACTOR = FEATURE_EXTRACTORS.create_component(load_config().features["mfcc_speech"])
RAMP = np.tile(np.arange(100, dtype="float32")[:, None], (200, 1, 39))


def apply_augmentation(batch, mean=0, scale=1, **changes):
    augmenter = Augmenter(extend_model("gmtcnet", training=changes).training, EXTRACTOR, (100, 39))
    parameters = augmenter.draw_parameters(len(batch), [0])
    return augment_batch(batch, parameters, augmenter.warp_matrices, mean, scale)


def synthesize_vowel(pitch, formant):
    time, harmonics = np.arange(16_000) / 16_000, pitch * np.arange(1, 16)[:, None]
    amplitudes = 1 / (1 + ((harmonics - formant) / (0.2 * formant)) ** 2)
    return (amplitudes * np.sin(2 * np.pi * harmonics * time)).sum(axis=0).astype("float32")


def test_the_papers_training_leaves_a_batch_unchanged():
    assert np.array_equal(apply_augmentation(RAMP), RAMP)


def test_crops_start_anywhere_and_wrap_around_at_their_tempo():
    frames = apply_augmentation(RAMP, crop=30)[..., 0]
    assert (np.diff(frames) % 100 == 1).all()
    assert len({*frames[:, 0]}) > 70
    tempos = (np.diff(apply_augmentation(RAMP, crop=101, stretch=0.2)[..., 0]) % 100).mean(axis=1)
    assert [tempos.min(), tempos.max()] == pytest.approx(np.exp([-0.2, 0.2]), abs=0.02)


def test_an_offset_is_constant_within_a_clip():
    offsets = apply_augmentation(0 * RAMP, offset=0.3)
    assert (offsets == offsets[:, :1]).all()
    assert offsets.std() == pytest.approx(0.3, abs=0.01)


def test_warping_gives_the_mfccs_of_lower_frequencies():
    vowels = (synthesize_vowel(300 / factor, 1500 / factor) for factor in (1, 1.15))
    high, low = (EXTRACTOR.extract_features(vowel, 1)[5:-5].mean(axis=0) for vowel in vowels)
    error = np.linalg.norm((high @ EXTRACTOR.build_warp_matrix(1.15) - low)[1:])
    assert error < 0.3 * np.linalg.norm((high - low)[1:])


def test_warping_acts_on_the_unstandardized_values():
    mean, scale = np.arange(39.0), np.linspace(1, 3, 39)
    actual = apply_augmentation((RAMP - mean) / scale, mean, scale, warp=0.1) * scale + mean
    np.testing.assert_allclose(actual, apply_augmentation(RAMP, warp=0.1), atol=1e-3)


@pytest.mark.parametrize("crop", [None, 7, 50, 64, 130])
def test_evaluation_crops_cover_every_frame(crop):
    assert {*extract_evaluation_crops(RAMP[:1], crop).ravel()} == {*range(100)}


def test_speech_only_ignores_the_gain_and_surrounding_silence():
    vowel = synthesize_vowel(200, 900)
    actual = EXTRACTOR.extract_features(np.pad(vowel / 30, 8000), 3)
    np.testing.assert_allclose(actual, EXTRACTOR.extract_features(vowel, 3), atol=0.01)
