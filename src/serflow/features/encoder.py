"""The hidden states of a pretrained speech encoder, pooled over each clip's own length."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt

from serflow.audio.trimming import trim_and_normalize
from serflow.config.base import ComponentConfig, DistinctList
from serflow.features.base import FeatureExtractor
from serflow.storage.digests import compute_directory_digest

if TYPE_CHECKING:
    from serflow.features.pretrained import PretrainedEncoder

MAX_CHUNK_SECONDS = 30  # Whisper has no later positions
MIN_CHUNK_SECONDS = 0.1
_GPU_BATCH_SIZE = 32

WHISPER_CITATION = """@misc{radford2022whisper,
  author = {Radford, Alec and Kim, Jong Wook and Xu, Tao and Brockman, Greg and McLeavey, Christine
    and Sutskever, Ilya},
  title = {Robust Speech Recognition via Large-Scale Weak Supervision},
  howpublished = {arXiv:2212.04356},
  year = {2022}
}"""

ModelName = Annotated[str, AfterValidator(os.path.expanduser)]


def compute_model_digest(model: str) -> str:
    """Return the digest of a model's directory, or "" for a name on the hub."""
    return compute_directory_digest(Path(model)) if Path(model).is_dir() else ""


class EncoderConfig(ComponentConfig):
    model: ModelName
    """A Whisper, wav2vec2, HuBERT, WavLM or w2v-BERT model: its hub name, or a directory."""
    layers: Annotated[list[NonNegativeInt], DistinctList, Field(min_length=1)]
    """The layers to pool; 0 is the input of the first."""
    statistics: Annotated[list[Literal["mean", "std"]], DistinctList, Field(min_length=1)]
    """The statistics over time."""
    speech_only: bool = False
    """Trim silence and normalize the level."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` is bfloat16 on a CPU with instructions for it, and else float32."""
    revision: str | None = None
    """A commit, tag or branch on the hub; by default the latest."""


class EncoderExtractor(FeatureExtractor[EncoderConfig]):
    """A clip becomes one frame: for each statistic, the channels of each layer."""

    config_type = EncoderConfig
    sample_rate = 16_000
    uses_gpu = True
    real_time_factor, model_megabytes = 3, 6000
    required_packages, extra = ("torch", "transformers"), "encoders"
    _encoder: "PretrainedEncoder"

    def format_description(self) -> str:
        config = self.config
        statistics = " and ".join(config.statistics).replace("std", "standard deviation")
        layers = ", ".join(map(str, config.layers))
        speech = ", from the trimmed and level-normalized speech" if config.speech_only else ""
        return f"the {statistics} over time of layers {layers} of {config.model}{speech}"

    def get_citation(self) -> str:
        return WHISPER_CITATION if self.config.model.startswith("openai/whisper") else ""

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return 1, 1280 * len(self.config.layers) * len(self.config.statistics)

    def compute_source_digest(self) -> str:
        return compute_model_digest(self.config.model)

    def load_resources(self, use_gpu: bool = False) -> None:
        super().load_resources()
        from serflow.features.pretrained import PretrainedEncoder

        self._encoder = PretrainedEncoder(self.config, self.sample_rate, use_gpu)

    def get_resolved_settings(self) -> dict[str, Any]:
        return {"precision": self._encoder.precision, "revision": self._encoder.revision}

    @cached_property
    def parameter_count(self) -> int:
        return self._encoder.network.num_parameters()

    @property
    def batch_size(self) -> int:
        return _GPU_BATCH_SIZE if self._encoder.device == "cuda" else 1

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        return self.extract_batch([samples], clip_seconds)[0]

    def extract_batch(self, clips: list[np.ndarray], clip_seconds: float | None) -> np.ndarray:
        chunks_by_clip = [self._split_chunks(samples) for samples in clips]
        chunks = [chunk for clip_chunks in chunks_by_clip for chunk in clip_chunks]
        states = (
            chunk_states
            for start in range(0, len(chunks), len(clips))
            for chunk_states in self._encoder.encode_chunks(chunks[start : start + len(clips)])
        )
        features = []
        for clip_chunks in chunks_by_clip:
            frames = np.concatenate([next(states) for _ in clip_chunks])
            pooled = [getattr(np, name)(frames, axis=0) for name in self.config.statistics]
            features.append(np.concatenate(pooled))
        return np.array(features)[:, None]

    def _split_chunks(self, samples: np.ndarray) -> list[np.ndarray]:
        if self.config.speech_only:
            samples = trim_and_normalize(samples, self.sample_rate)
        padding = max(0, round(MIN_CHUNK_SECONDS * self.sample_rate) - len(samples))
        samples = np.pad(samples, (0, padding))
        chunk_count = math.ceil(len(samples) / self.sample_rate / MAX_CHUNK_SECONDS)
        return np.array_split(samples, chunk_count)
