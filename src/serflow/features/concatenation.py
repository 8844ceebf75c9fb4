"""Several feature sets of one vector per clip, joined into one vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from serflow.config.base import ComponentConfig
from serflow.config.model import AnyFeatureConfig
from serflow.errors import UserError
from serflow.features.base import FeatureExtractor
from serflow.registry import FEATURE_EXTRACTORS
from serflow.storage.digests import compute_digest


class ConcatenationConfig(ComponentConfig):
    parts: list[AnyFeatureConfig]
    """The feature sets. A list under a model's `features` selects this kind."""


class ConcatenationExtractor(FeatureExtractor[ConcatenationConfig]):
    config_type = ConcatenationConfig

    def __init__(self, config: ConcatenationConfig) -> None:
        super().__init__(config)
        self.parts = [FEATURE_EXTRACTORS.create_component(part) for part in config.parts]

    @property
    def sample_rate(self) -> int:
        return max(part.sample_rate for part in self.parts)

    def format_description(self) -> str:
        return " joined with ".join(part.format_description() for part in self.parts)

    def get_citation(self) -> str:
        return "\n".join(part.get_citation() for part in self.parts)

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return 1, sum(part.estimate_shape(None)[1] for part in self.parts)

    def compute_source_digest(self) -> str:
        digests = [part.compute_source_digest() for part in self.parts]
        return compute_digest(digests) if any(digests) else ""

    def list_parts(self) -> list[FeatureExtractor[Any]]:
        return self.parts

    def load_resources(self, use_gpu: bool = False) -> None:
        for part in self.parts:
            part.load_resources(use_gpu)

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        inputs = ((part, part.preprocess_clip(samples, self.sample_rate)) for part in self.parts)
        return concatenate_features([part.extract_features(audio, 1) for part, audio in inputs])


def concatenate_features(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join arrays of shape (..., 1, coefficients). A single part may have several frames."""
    if len(parts) == 1:
        return parts[0]
    if any(part.shape[-2] != 1 for part in parts):
        frame_counts = [part.shape[-2] for part in parts]
        raise UserError(f"a list of features requires one frame per clip, found {frame_counts}")
    return np.concatenate(parts, axis=-1)
