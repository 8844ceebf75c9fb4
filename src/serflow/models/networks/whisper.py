"""The first layers of a Whisper encoder (Radford et al., 2022), with a linear output layer."""

import keras
import numpy as np
from keras import ops

from serflow.features.whisper_weights import WhisperWeights, compute_position_frequencies
from serflow.models.finetuned import FineTunedEncoderConfig
from serflow.models.networks.backend import Tensor

# The output layer starts at zero, and must learn faster than the pretrained layers.
_LOGIT_SCALE = 10.0


class WhisperClassifier(keras.Model):
    micro_batch_size = 4

    def __init__(
        self, config: FineTunedEncoderConfig, pretrained: WhisperWeights, class_count: int
    ) -> None:
        super().__init__()
        self.layer_count, self.head_count = config.layer_count, pretrained.head_count
        indices = range(config.layer_count - config.trainable_layer_count, config.layer_count)
        trainable_prefixes = tuple(f"layers.{index}." for index in indices)
        self.encoder = {
            name: self.add_weight(
                array.T.shape,
                initializer=lambda *_, array=array, **__: array.T,
                trainable=name.startswith(trainable_prefixes),
            )
            for name, array in pretrained.arrays.items()
        }
        self.channel_count = len(pretrained.arrays["conv1.bias"])
        self.head = keras.layers.Dense(class_count, kernel_initializer="zeros")
        self.head.build((None, self.channel_count))
        self.built = True

    @property
    def hidden_kernels(self) -> list[keras.Variable]:
        return [weight for weight in self.encoder.values() if weight.ndim == 2]

    def call(self, decibels: Tensor) -> Tensor:
        """Map log-mel bands in dB, of shape (clips, frames, bands), to logits (clips, classes)."""
        return _LOGIT_SCALE * self.head(self.compute_embeddings(decibels))

    def compute_embeddings(self, decibels: Tensor) -> Tensor:
        return ops.mean(_standardize_channels(self.compute_hidden_states(decibels)), axis=1)

    def compute_hidden_states(self, decibels: Tensor) -> Tensor:
        """Return the last layer's output, of shape (clips, frames / 2, channels)."""
        x = decibels / 40 + 1  # Whisper's scaling
        for name, stride in (("conv1", 1), ("conv2", 2)):
            x = ops.conv(
                ops.pad(x, ((0, 0), (1, 1), (0, 0))), self.encoder[f"{name}.weight"], stride
            )
            x = ops.gelu(x + self.encoder[f"{name}.bias"], approximate=False)
        angles = np.outer(np.arange(x.shape[1]), compute_position_frequencies(self.channel_count))
        x += np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
        for name in (f"layers.{index}" for index in range(self.layer_count)):
            x += self._apply_attention(
                self._apply_layer_norm(x, f"{name}.self_attn_layer_norm"), name
            )
            hidden = self._apply_linear(
                self._apply_layer_norm(x, f"{name}.final_layer_norm"), f"{name}.fc1"
            )
            x += self._apply_linear(ops.gelu(hidden, approximate=False), f"{name}.fc2")
        return x

    def _apply_attention(self, x: Tensor, name: str) -> Tensor:
        shape = -1, x.shape[1], self.head_count, self.channel_count // self.head_count
        projections = (self._apply_linear(x, f"{name}.self_attn.{part}_proj") for part in "qkv")
        q, k, v = (ops.swapaxes(ops.reshape(values, shape), 1, 2) for values in projections)
        attention = ops.softmax(ops.matmul(q, ops.swapaxes(k, 2, 3)) / shape[-1] ** 0.5)
        heads = ops.reshape(ops.swapaxes(ops.matmul(attention, v), 1, 2), (-1, *x.shape[1:]))
        return self._apply_linear(heads, f"{name}.self_attn.out_proj")

    def _apply_linear(self, x: Tensor, name: str) -> Tensor:
        rows = ops.matmul(ops.reshape(x, (-1, x.shape[2])), self.encoder[f"{name}.weight"])
        y = ops.reshape(rows, (-1, x.shape[1], rows.shape[1]))
        return y + self.encoder.get(f"{name}.bias", 0.0)

    def _apply_layer_norm(self, x: Tensor, name: str) -> Tensor:
        return (
            _standardize_channels(x) * self.encoder[f"{name}.weight"] + self.encoder[f"{name}.bias"]
        )


def _standardize_channels(x: Tensor) -> Tensor:
    centered = x - ops.mean(x, axis=-1, keepdims=True)
    return centered * ops.rsqrt(ops.mean(ops.square(centered), axis=-1, keepdims=True) + 1e-5)
