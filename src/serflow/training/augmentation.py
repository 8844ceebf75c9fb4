"""Random crops and distortions of training batches."""

from typing import Any

import numpy as np

from serflow.config.model import TrainingConfig
from serflow.features.base import FeatureExtractor

_WARP_COUNT = 21


class Augmenter:
    """Draws on the host, and applies with operators that NumPy and JAX arrays both have."""

    def __init__(
        self, config: TrainingConfig, extractor: FeatureExtractor[Any], input_shape: tuple[int, ...]
    ) -> None:
        self._config, (self._frame_count, self._coefficient_count) = config, input_shape
        self.warp_matrices = np.empty(0)
        if config.warp:
            factors = np.exp(np.linspace(-config.warp, config.warp, _WARP_COUNT))
            self.warp_matrices = np.array([*map(extractor.build_warp_matrix, factors)])

    def draw_parameters(self, clip_count: int, seed: list[int]) -> dict[str, np.ndarray]:
        """Return the random values for one batch. The first axis of each is the clip."""
        config, parameters = self._config, dict[str, np.ndarray]()
        if not (config.crop or config.warp or config.offset):
            return parameters
        rng = np.random.default_rng(seed)
        if config.crop:
            speeds = np.exp(rng.uniform(-config.stretch, config.stretch, (clip_count, 1)))
            starts = rng.integers(self._frame_count, size=(clip_count, 1))
            frames = (starts + speeds * np.arange(config.crop)).astype(np.int32)
            parameters["frames"] = frames % self._frame_count
        if config.warp:
            parameters["warps"] = rng.integers(_WARP_COUNT, size=clip_count).astype(np.int32)
        if config.offset:
            shape = clip_count, 1, self._coefficient_count
            parameters["offsets"] = config.offset * rng.standard_normal(shape, np.float32)
        return parameters


def augment_batch(
    batch: Any, parameters: dict[str, Any], warp_matrices: Any, mean: Any, scale: Any
) -> Any:
    """Distort a standardized batch of shape (clips, frames, coefficients)."""
    if "frames" in parameters:
        batch = batch[np.arange(len(batch))[:, None], parameters["frames"]]
    if "warps" in parameters:
        batch = ((batch * scale + mean) @ warp_matrices[parameters["warps"]] - mean) / scale
    if "offsets" in parameters:
        batch = batch + parameters["offsets"]
    return batch
