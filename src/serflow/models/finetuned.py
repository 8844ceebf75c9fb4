"""The config and estimator of a fine-tuned Whisper. The network is in `networks.whisper`."""

from functools import cached_property
from typing import Any, Self

from pydantic import NonNegativeInt, model_validator

from serflow.errors import UserError
from serflow.features.encoder import WHISPER_CITATION, compute_model_digest
from serflow.features.whisper_weights import (
    REQUIRED_PACKAGES,
    WhisperLayersConfig,
    WhisperWeights,
    load_whisper_weights,
)
from serflow.models.base import NetworkEstimator, Shape

_ASSUMED_CHANNEL_COUNT = 1280  # the widest Whisper
_MAX_FRAME_COUNT = 3000  # 30 s


class FineTunedEncoderConfig(WhisperLayersConfig):
    trainable_layer_count: NonNegativeInt
    """The number of the last kept layers to train. The layers below them are frozen."""

    @model_validator(mode="after")
    def _check_layer_counts(self) -> Self:
        if self.trainable_layer_count > self.layer_count:
            count = self.trainable_layer_count
            raise ValueError(
                f"trainable_layer_count={count} exceeds layer_count={self.layer_count}"
            )
        return self


class FineTunedEncoderEstimator(NetworkEstimator[FineTunedEncoderConfig]):
    """Its input is Whisper's log-mel spectrogram in dB, as in the features `whisper_log_mel`."""

    config_type = FineTunedEncoderConfig
    citation = WHISPER_CITATION
    is_built_in = False  # too large to train several fits as one stack
    required_packages, extra = REQUIRED_PACKAGES, "encoders"

    def format_description(self) -> str:
        config = self.config
        return (
            f"the first {config.layer_count} layers of the encoder of {config.model}, of which the "
            f"last {config.trainable_layer_count} were fine-tuned, with mean pooling and a linear "
            "output layer"
        )

    def compute_source_digest(self) -> str:
        return compute_model_digest(self.config.model)

    def build_network(self, input_shape: Shape, class_count: int) -> Any:
        from serflow.models.networks.whisper import WhisperClassifier

        band_count = self._weights.arrays["conv1.weight"].shape[1]
        if input_shape[1] != band_count or input_shape[0] > _MAX_FRAME_COUNT:
            raise UserError(
                f"{self.config.model}: expected up to {_MAX_FRAME_COUNT} frames of {band_count} "
                f"log-mel bands, as in the features whisper_log_mel, found shape {input_shape}"
            )
        return WhisperClassifier(self.config, self._weights, class_count)

    def estimate_clip_cost(self, input_shape: Shape) -> tuple[float, float]:
        output_count = input_shape[0] / 2 * self.config.layer_count * _ASSUMED_CHANNEL_COUNT
        return 12 * _ASSUMED_CHANNEL_COUNT * output_count, 40 * output_count

    @cached_property
    def _weights(self) -> WhisperWeights:
        self.check_packages()
        return load_whisper_weights(self.config)
