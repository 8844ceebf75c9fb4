"""The fundamental frequency by YIN (de Cheveigné and Kawahara, 2002), equal to `librosa.yin`."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MIN_PITCH, MAX_PITCH = 60, 600  # Hz
_DIP_THRESHOLD = 0.1
_MIN_VOICED_CORRELATION = 0.6
_MIN_VOICED_ENERGY = 1e-4  # relative to the loudest frame
_BLOCK_FRAME_COUNT = 64  # bounds the memory, and stays in cache


def estimate_pitch(frames: np.ndarray, sample_rate: int, span_length: int) -> np.ndarray:
    """Return F0 in Hz for each row of `frames`, and NaN for unvoiced frames.

    A frame is voiced if it is loud enough, and its central `span_length` samples correlate with
    those one period later.
    """
    blocks = np.split(frames, range(_BLOCK_FRAME_COUNT, len(frames), _BLOCK_FRAME_COUNT))
    results = [_analyze_block(block, sample_rate, span_length) for block in blocks]
    pitch, correlation, energy = map(np.concatenate, zip(*results, strict=True))
    is_periodic = correlation > _MIN_VOICED_CORRELATION * energy
    return np.where(is_periodic & (energy > _MIN_VOICED_ENERGY * energy.max()), pitch, np.nan)


def _analyze_block(
    frames: np.ndarray, sample_rate: int, span_length: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pitch = sample_rate / estimate_period(frames, sample_rate)
    period = np.rint(sample_rate / pitch).astype(int)
    spans = sliding_window_view(frames, span_length, axis=1)
    rows, start = np.arange(len(frames)), (frames.shape[1] - span_length - period) // 2
    earlier, later = spans[rows, start], spans[rows, start + period]
    energy = np.sqrt(np.vecdot(earlier, earlier) * np.vecdot(later, later))
    return pitch, np.vecdot(earlier, later), energy


def estimate_period(frames: np.ndarray, sample_rate: int) -> np.ndarray:
    """Return the period of each frame in samples: the first deep dip of the difference function."""
    min_lag, max_lag = sample_rate // MAX_PITCH, math.ceil(sample_rate / MIN_PITCH)
    curves = _compute_normalized_difference(frames, max_lag)[:, min_lag - 1 :]
    rises = curves[:, :-1] <= curves[:, 1:]
    is_dip = curves < _DIP_THRESHOLD
    is_dip[:, 1:] &= ~rises
    is_dip[:, :-1] &= rises
    is_dip[:, 0] &= curves[:, 0] != curves[:, 1]
    column = np.where(is_dip.any(axis=1), is_dip.argmax(axis=1), curves.argmin(axis=1))

    # The vertex of the parabola through the dip and its neighbors.
    rows, center = np.arange(len(curves)), column.clip(1, curves.shape[1] - 2)
    left, middle, right = (curves[rows, center + offset] for offset in (-1, 0, 1))
    curvature, slope = right + left - 2 * middle, (right - left) / 2
    is_refined = (center == column) & (np.abs(slope) < np.abs(curvature))
    shift = np.divide(-slope, curvature, out=np.zeros_like(slope), where=is_refined)
    return min_lag + column + shift


def _compute_normalized_difference(frames: np.ndarray, max_lag: int) -> np.ndarray:
    """Equation 8 of the paper for the lags 1 to `max_lag`."""
    from scipy.fft import irfft, next_fast_len, rfft

    fft_length = next_fast_len(2 * frames.shape[1] - 1, real=True)
    spectrum = rfft(frames, fft_length)
    autocorrelation = irfft(spectrum.real**2 + spectrum.imag**2, fft_length)[:, : max_lag + 1]
    leading_energy = np.square(frames[:, :max_lag]).cumsum(axis=1)
    leading_energy[:, 0] = 0
    difference = 2 * (autocorrelation[:, :1] - autocorrelation[:, 1:]) - leading_energy
    running_mean = difference.cumsum(axis=1) / np.arange(1, max_lag + 1)
    return difference / (running_mean + np.finfo(float).tiny)
