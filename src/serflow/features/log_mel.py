"""Log-mel spectrograms with the values of librosa, whose import takes longer than a corpus."""

import math
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from serflow.audio.trimming import trim_and_normalize
from serflow.config.base import ComponentConfig
from serflow.features.base import FeatureExtractor, pad_or_crop_centered

_WINDOW_FUNCTIONS = {"hann": np.hanning, "hamming": np.hamming}
_MIN_POWER = 1e-10
_BLOCK_FRAME_COUNT = 32  # few enough to stay in cache


class LogMelConfig(ComponentConfig):
    rate: int = Field(gt=0, le=384_000)
    """The sample rate in Hz."""
    fft: int = Field(gt=0, le=65_536)
    """Samples per FFT."""
    frame: PositiveInt
    """Samples per window."""
    hop: PositiveInt
    """Samples between frames."""
    window: Literal["hann", "hamming"]
    """The window function."""
    mels: int = Field(gt=0, le=1024)
    """The number of mel bands."""
    decibels: PositiveFloat = 80
    """The dynamic range in dB that is kept below the clip's maximum."""
    speech_only: bool = False
    """Trim silence, normalize the level, and repeat the clip in place of padding."""

    @model_validator(mode="after")
    def _check_frame(self) -> Self:
        if self.frame > self.fft:
            raise ValueError(f"frame={self.frame} must be at most fft={self.fft}")
        return self


LogMelConfigT = TypeVar("LogMelConfigT", bound=LogMelConfig)


class LogMelExtractor(FeatureExtractor[LogMelConfigT]):
    config_type: ClassVar[type[Any]] = LogMelConfig
    is_frame_level = supports_warp = True

    @property
    def sample_rate(self) -> int:
        return self.config.rate

    def format_description(self) -> str:
        config = self.config
        frame, hop = (1000 * length / config.rate for length in (config.frame, config.hop))
        speech = ", from the trimmed and level-normalized speech" if config.speech_only else ""
        return (
            f"{config.mels} log-mel bands at {config.rate:,} Hz "
            f"({config.window.capitalize()} frames of {frame:.0f} ms every {hop:.1f} ms){speech}"
        )

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return math.ceil((clip_seconds or 1) * self.config.rate / self.config.hop), self.config.mels

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        from scipy.fft import rfft

        assert clip_seconds
        config, length = self.config, round(clip_seconds * self.config.rate)
        if config.speech_only:
            speech = trim_and_normalize(samples, config.rate)
            samples = np.resize(speech, max(length, len(speech)))  # repeats it
        padded = np.pad(pad_or_crop_centered(samples, length), config.fft // 2)
        frames = sliding_window_view(padded, config.fft)[:: config.hop]
        power = np.zeros((len(frames), config.mels), np.float32)
        for start in range(0, len(frames), _BLOCK_FRAME_COUNT):
            rows = slice(start, start + _BLOCK_FRAME_COUNT)
            if frames[rows].any():
                spectrum = rfft(frames[rows] * self._window, overwrite_x=True)
                power[rows] = (spectrum.real**2 + spectrum.imag**2) @ self._filter_bank
        decibels = 10 * np.log10(np.maximum(power, _MIN_POWER))
        return np.maximum(decibels, decibels.max() - config.decibels)

    def build_warp_matrix(self, factor: float) -> np.ndarray:
        centers, basis = self._band_edges[1:-1], self._build_basis()
        warped = [np.interp(factor * centers, centers, vector) for vector in basis.T]
        return (warped @ basis).astype(np.float32)

    def _build_basis(self) -> np.ndarray:
        """Return the orthonormal map from mel bands to coefficients."""
        return np.eye(self.config.mels)

    @cached_property
    def _window(self) -> np.ndarray:
        periodic = _WINDOW_FUNCTIONS[self.config.window](self.config.frame + 1)[:-1]
        return pad_or_crop_centered(periodic, self.config.fft).astype(np.float32)

    @cached_property
    def _band_edges(self) -> np.ndarray:
        """In Hz, evenly spaced on Slaney's scale, which is logarithmic from 1 kHz (mel 15)."""
        nyquist_khz, log_step = self.config.rate / 2000, np.log(6.4) / 27
        max_mel = 15 + np.log(nyquist_khz) / log_step if nyquist_khz > 1 else 15 * nyquist_khz
        mels = np.linspace(0, max_mel, self.config.mels + 2)
        return 1000 * np.where(mels < 15, mels / 15, np.exp(log_step * (mels - 15)))

    @cached_property
    def _filter_bank(self) -> np.ndarray:
        """Bins × triangles of equal area."""
        bins = np.fft.rfftfreq(self.config.fft, 1 / self.config.rate)
        triples = sliding_window_view(self._band_edges, 3)
        triangles = [np.interp(bins, f, [0, 2 / (f[2] - f[0]), 0]) for f in triples]
        return np.column_stack(triangles).astype(np.float32)
