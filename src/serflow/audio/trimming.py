"""Trim silence and normalize the level, from the power of short frames."""

import numpy as np

_FRAME_SECONDS = 0.025
_SILENCE_POWER_RATIO = 1e-4  # 40 dB below the peak frame power
_TARGET_PEAK_RMS = 0.25  # about that of the clips of EMO-DB


def trim_and_normalize(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Remove leading and trailing silence, and scale the peak frame RMS to a fixed value.

    Parameters
    ----------
    samples : np.ndarray, shape (sample_count,)
    sample_rate : int
        In Hz.

    Returns
    -------
    np.ndarray, shape (trimmed_sample_count,)
        `samples` itself if no frame has any power.
    """
    frames = _split_frames(samples, sample_rate)
    power = frames.var(axis=1)
    if not power.any():
        return samples
    first, last = np.flatnonzero(power > _SILENCE_POWER_RATIO * power.max())[[0, -1]]
    return frames[first : last + 1].ravel() * (_TARGET_PEAK_RMS / np.sqrt(power.max()))


def _split_frames(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    frame_length = max(1, round(_FRAME_SECONDS * sample_rate))
    return samples[: len(samples) // frame_length * frame_length].reshape(-1, frame_length)
