"""Features from a function in the user's Python file."""

from collections.abc import Callable
from functools import partial

import numpy as np
from pydantic import Field

from serflow.config.base import ComponentConfig, UserPath
from serflow.config.model import Options
from serflow.errors import UserError
from serflow.features.base import FeatureExtractor, pad_or_crop_centered
from serflow.user_code import load_user_function


class CustomFeatureConfig(ComponentConfig):
    file: UserPath
    """The Python file."""
    function: str = "extract_features"
    """Called with (samples, sample_rate). It returns a vector, or frames × coefficients."""
    sample_rate: int = Field(16_000, gt=0, le=384_000)
    """The sample rate in Hz that the function gets."""
    options: Options = Field({})
    """Keyword arguments of the function."""


class CustomExtractor(FeatureExtractor[CustomFeatureConfig]):
    config_type = CustomFeatureConfig
    is_frame_level = True  # unknown until the function has run
    is_thread_safe = False
    real_time_factor = 5
    _function: Callable[[np.ndarray, int], np.ndarray]

    @property
    def sample_rate(self) -> int:
        return self.config.sample_rate

    def format_description(self) -> str:
        return f"the features of {self.config.function} in {self.config.file.name}"

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return round(100 * (clip_seconds or 1)), 40

    def load_resources(self, use_gpu: bool = False) -> None:
        noise = np.random.default_rng(0).normal(0, 0.1, self.sample_rate).astype(np.float32)
        function = load_user_function(self.config.file, self.config.function)
        self._function = partial(function, **self.config.options)
        self._returns_frames = self._call_function(noise).ndim == 2

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        if not self._returns_frames:
            return self._call_function(samples)[None]
        assert clip_seconds
        length = round(clip_seconds * self.sample_rate)
        return self._call_function(pad_or_crop_centered(samples, length))

    def _call_function(self, samples: np.ndarray) -> np.ndarray:
        try:
            features = np.asarray(self._function(samples, self.sample_rate), np.float32)
        except Exception as error:
            raise UserError(
                f"{self.config.file}: {self.config.function} failed on a clip of "
                f"{len(samples):,} samples: {type(error).__name__}: {error}"
            ) from error
        if features.ndim not in (1, 2) or not features.size:
            raise UserError(
                f"{self.config.file}: {self.config.function} must return a vector or frames × "
                f"coefficients, found shape {features.shape}"
            )
        return features
