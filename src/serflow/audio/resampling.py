"""Sample rate conversion."""

import numpy as np
import soxr


def resample_audio(samples: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """Convert the sample rate, with the same values as `librosa.resample`.

    Parameters
    ----------
    samples : np.ndarray, shape (sample_count,)
    source_rate, target_rate : int
        In Hz.

    Returns
    -------
    np.ndarray, shape (ceil(sample_count * target_rate / source_rate),)
    """
    if source_rate == target_rate:
        return samples
    length = int(np.ceil(len(samples) * (target_rate / source_rate)))
    resampled = soxr.resample(samples, source_rate, target_rate)[:length]
    return np.pad(resampled, (0, length - len(resampled)))
