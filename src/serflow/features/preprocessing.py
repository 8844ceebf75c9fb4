"""The one resampling step of training, cross-corpus tests and prediction."""

import numpy as np

from serflow.audio import resample_audio


def resample_for_model(
    samples: np.ndarray, sample_rate: int, target_rate: int, max_sample_rate: int | None
) -> np.ndarray:
    """Resample mono audio to `target_rate`. All rates are in Hz.

    `max_sample_rate` is that of the training corpus: the model has seen only silence above its
    Nyquist frequency, so that band is removed.
    """
    if max_sample_rate and max_sample_rate < min(sample_rate, target_rate):
        samples, sample_rate = (
            resample_audio(samples, sample_rate, max_sample_rate),
            max_sample_rate,
        )
    return resample_audio(samples, sample_rate, target_rate)
