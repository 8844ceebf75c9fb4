"""MFCCs, the input of GM-TCNet, with the values of `librosa.feature.mfcc`."""

from typing import Self

import numpy as np
from pydantic import PositiveInt, model_validator

from serflow.features.log_mel import LogMelConfig, LogMelExtractor


class MfccConfig(LogMelConfig):
    coefficients: PositiveInt
    """The number of cepstral coefficients, from coefficient 0."""

    @model_validator(mode="after")
    def _check_coefficients(self) -> Self:
        if self.coefficients > self.mels:
            raise ValueError(f"coefficients={self.coefficients} must be at most mels={self.mels}")
        return self


class MfccExtractor(LogMelExtractor[MfccConfig]):
    config_type = MfccConfig

    def format_description(self) -> str:
        return f"{self.config.coefficients} MFCCs of {super().format_description()}"

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return super().estimate_shape(clip_seconds)[0], self.config.coefficients

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        return self._apply_dct(super().extract_features(samples, clip_seconds))

    def _build_basis(self) -> np.ndarray:
        return self._apply_dct(super()._build_basis())

    def _apply_dct(self, bands: np.ndarray) -> np.ndarray:
        from scipy.fft import dct

        return dct(bands, norm="ortho")[:, : self.config.coefficients]
