"""The first layers of a Whisper encoder in integer arithmetic, as in the model `general`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from serflow.features.base import FeatureExtractor
from serflow.features.encoder import MAX_CHUNK_SECONDS, WHISPER_CITATION, compute_model_digest
from serflow.features.onnx_session import WAVEFORM, WAVEFORM_SAMPLE_RATE, create_session
from serflow.features.whisper_weights import (
    REQUIRED_PACKAGES,
    WhisperLayersConfig,
    load_whisper_weights,
)

if TYPE_CHECKING:
    import onnx


class QuantizedWhisperExtractor(FeatureExtractor[WhisperLayersConfig]):
    """Training runs the ONNX model `graph`, and `serflow export` appends the classifier to it."""

    config_type = WhisperLayersConfig
    citation = WHISPER_CITATION
    sample_rate = WAVEFORM_SAMPLE_RATE
    real_time_factor, model_megabytes = 20, 1500
    required_packages, extra = (*REQUIRED_PACKAGES, "onnx"), "encoders"
    graph: "onnx.ModelProto"

    def format_description(self) -> str:
        return (
            f"the level-weighted mean over time of layers 0 to {self.config.layer_count} of "
            f"{self.config.model}, quantized, from the trimmed and level-normalized speech"
        )

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return 1, 1280 * (self.config.layer_count + 1)

    def compute_source_digest(self) -> str:
        return compute_model_digest(self.config.model)

    def load_resources(self, use_gpu: bool = False) -> None:
        super().load_resources()
        from serflow.features.whisper_graph import build_whisper_graph

        weights = load_whisper_weights(self.config)
        self.graph = build_whisper_graph(weights, self.config.layer_count)
        self._session = create_session(self.graph.SerializeToString())
        self._revision = weights.revision

    def get_resolved_settings(self) -> dict[str, Any]:
        return {"revision": self._revision}

    @property
    def parameter_count(self) -> int:
        constants = self.graph.graph.initializer
        return sum(math.prod(item.dims) for item in constants if item.data_type == item.INT8)

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        chunk_count = math.ceil(len(samples) / self.sample_rate / MAX_CHUNK_SECONDS)
        chunks = np.array_split(samples.astype(np.float32), chunk_count)
        return np.mean([self._session.run(None, {WAVEFORM: c[None]})[0] for c in chunks], axis=0)
