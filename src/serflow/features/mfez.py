"""The input of S-ResTCN: 8 statistics of each of 16 contours (its equations 5 to 10)."""

from functools import cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from serflow.config.base import ComponentConfig
from serflow.features.base import FeatureExtractor
from serflow.features.pitch import estimate_pitch

SAMPLE_RATE = 16_000
FRAME_LENGTH, HOP_LENGTH, FFT_LENGTH = 400, 160, 512
PITCH_FRAME_LENGTH = 768  # nearly three of the longest periods
PRE_EMPHASIS = 0.97
_MEL_COUNT = 24
_WINDOW = np.hamming(FRAME_LENGTH).astype(np.float32)


class MfezConfig(ComponentConfig):
    positions: Literal["relative", "absolute"] = "relative"
    """The unit of time in the extrema's positions and the slope: the clip, or one frame."""


class MfezExtractor(FeatureExtractor[MfezConfig]):
    config_type = MfezConfig
    sample_rate = SAMPLE_RATE

    def format_description(self) -> str:
        unit = " with positions in frames" if self.config.positions == "absolute" else ""
        return f"the 128 MFEZ statistics{unit}"

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return 1, 128

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        from scipy.fft import dct, rfft

        signs = np.sign(np.pad(samples, FRAME_LENGTH // 2))
        sign_changes = sliding_window_view(np.abs(np.diff(signs)), FRAME_LENGTH - 1)[::HOP_LENGTH]
        crossings = sign_changes.sum(axis=1) / 2
        energy = ((split_frames(samples, FRAME_LENGTH) * _WINDOW) ** 2).sum(axis=1)
        pitch = estimate_pitch(split_frames(samples, PITCH_FRAME_LENGTH), SAMPLE_RATE, FRAME_LENGTH)
        emphasized = np.append(samples[:1], samples[1:] - PRE_EMPHASIS * samples[:-1])
        power = np.abs(rfft(split_frames(emphasized, FRAME_LENGTH) * _WINDOW, FFT_LENGTH)) ** 2
        cepstra = dct(np.log(power @ self._filter_bank + 1e-10), norm="ortho")[:, 1:11]
        prosody = [row for base in (crossings, energy, pitch) for row in (base, np.diff(base))]
        is_absolute = self.config.positions == "absolute"
        statistics = [compute_statistics(row, is_absolute) for row in (*prosody, *cepstra.T)]
        return np.concatenate(statistics, dtype=np.float32)[None]

    @cached_property
    def _filter_bank(self) -> np.ndarray:
        """Bins × triangles of height 1, evenly spaced on the HTK mel scale."""
        max_mel = 2595 * np.log10(1 + SAMPLE_RATE / 2 / 700)
        edges = 700 * (10 ** (np.linspace(0, max_mel, _MEL_COUNT + 2) / 2595) - 1)
        bins = np.fft.rfftfreq(FFT_LENGTH, 1 / SAMPLE_RATE)
        triangles = [np.interp(bins, f, [0, 1, 0]) for f in sliding_window_view(edges, 3)]
        return np.array(triangles, np.float32).T


def compute_statistics(contour: np.ndarray, is_absolute: bool = False) -> np.ndarray:
    """Return the 8 statistics of equation 9, over the frames that are not NaN."""
    is_defined = ~np.isnan(contour)
    if not is_defined.any():
        return np.zeros(8)
    time = np.flatnonzero(is_defined) / (1 if is_absolute else len(contour))
    values, centered_time = contour[is_defined].astype(float), time - time.mean()
    slope = centered_time @ values / (centered_time @ centered_time) if len(values) > 1 else 0
    high, low = values.argmax(), values.argmin()
    extrema = [values[high], values[low], values[high] - values[low], time[high], time[low]]
    return np.array([*extrema, values.mean(), slope, values.std()])


def split_frames(samples: np.ndarray, length: int) -> np.ndarray:
    """Return centered, overlapping frames of shape (frames, `length`)."""
    return sliding_window_view(np.pad(samples, length // 2), length)[::HOP_LENGTH]
