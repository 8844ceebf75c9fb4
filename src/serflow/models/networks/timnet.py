"""TIM-Net (Ye et al., ICASSP 2023), with its activations as columns."""

import keras
from keras import ops

from serflow.models.base import Shape
from serflow.models.networks.backend import Tensor, apply_optimization_barrier
from serflow.models.networks.columns import (
    add_kernel,
    average_over_time,
    build_causal_factors,
    convolve_pointwise,
    to_columns,
)
from serflow.models.networks.dropout import apply_dropout
from serflow.models.timnet import TimNetConfig

_MOMENTUM, _EPSILON = 0.99, 1e-3  # Keras's defaults for batch normalization


class TimNet(keras.Model):
    def __init__(self, config: TimNetConfig, input_shape: Shape, class_count: int) -> None:
        super().__init__()
        self.stacks = [Stack(config, input_shape[1]) for _ in ("forward", "backward")]
        self.fusion = self.add_weight((config.blocks, 1, 1), initializer="random_uniform")
        self.head = add_kernel(self, config.channels, class_count)
        self.built = True

    @property
    def hidden_kernels(self) -> list[keras.Variable]:
        return [part.kernel for stack in self.stacks for block in stack.blocks for part in block]

    def call(self, mfcc: Tensor, training: bool = False, clip_mask: Tensor = None) -> Tensor:
        """`clip_mask` is false for the padding clips, which the batch statistics leave out."""
        fused = self._fuse_scales(mfcc, training=training, clip_mask=clip_mask)
        return ops.transpose(convolve_pointwise(self.head, fused))

    def compute_embeddings(self, mfcc: Tensor) -> Tensor:
        return ops.transpose(self._fuse_scales(mfcc))

    def _fuse_scales(self, mfcc: Tensor, **options: Tensor) -> Tensor:
        forward, backward = self.stacks
        scales = forward(mfcc, **options) + backward(ops.flip(mfcc, 1), **options)
        return ops.sum(self.fusion * scales, axis=0)


class Stack(keras.Layer):
    """The temporal-aware blocks of one direction."""

    def __init__(self, config: TimNetConfig, input_width: int) -> None:
        super().__init__()
        self.entry = add_kernel(self, input_width, config.channels)
        self.blocks = [[SubBlock(config, 2**i) for _ in range(2)] for i in range(config.blocks)]
        self.built = True

    def call(self, mfcc: Tensor, training: bool = False, clip_mask: Tensor = None) -> Tensor:
        """Return each block's output averaged over time, of shape (blocks, channels, clips)."""
        clip_count, frame_count = mfcc.shape[:2]
        if clip_mask is None:
            column_weights = ops.full((frame_count * clip_count, 1), 1 / (frame_count * clip_count))
        else:
            column_mask = ops.cast(ops.tile(clip_mask, frame_count), "float32")[:, None]
            column_weights = column_mask / ops.maximum(ops.sum(column_mask), 1)
        x, means = convolve_pointwise(self.entry, to_columns(mfcc)), []
        for block in self.blocks:
            attention = x
            for part in block:
                attention = part(
                    attention, column_weights, clip_count=clip_count, training=training
                )
            x = apply_optimization_barrier(x * ops.sigmoid(attention))
            means.append(average_over_time(x, clip_count))
        return ops.stack(means)


class SubBlock(keras.Layer):
    """Causal convolution, batch normalization, ReLU and spatial dropout."""

    def __init__(self, config: TimNetConfig, dilation: int) -> None:
        super().__init__()
        self.dropout_rate, self.dilation, shape = config.dropout, dilation, (config.channels, 1)
        self.kernel = add_kernel(self, config.channels, config.channels, tap_count=2)
        self.gamma, self.beta = (self.add_weight(shape, name) for name in ("ones", "zeros"))
        self.mean, self.variance = (
            self.add_weight(shape, name, trainable=False) for name in ("zeros", "ones")
        )
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(
        self, x: Tensor, column_weights: Tensor, *, clip_count: int, training: bool = False
    ) -> Tensor:
        y = ops.matmul(*build_causal_factors(self.kernel, x, shift=self.dilation * clip_count))
        mean, variance = self.mean, self.variance
        if training:
            mean, variance = self._update_statistics(y, column_weights)
        y = ops.relu((y - mean) * (self.gamma * ops.rsqrt(variance + _EPSILON)) + self.beta)
        if not training:
            return y
        mask = apply_dropout(ops.ones((y.shape[0], 1, clip_count)), self.dropout_rate, self.seeds)
        masked = ops.reshape(y, (y.shape[0], -1, clip_count)) * apply_optimization_barrier(mask)
        return apply_optimization_barrier(ops.reshape(masked, y.shape))

    def _update_statistics(self, y: Tensor, column_weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return the batch's mean and variance. XLA multiplies matrices faster than it sums."""
        mean = ops.matmul(y, column_weights)
        variance = ops.matmul(ops.square(y - mean), column_weights)
        for average, value in ((self.mean, mean), (self.variance, variance)):
            average.assign(_MOMENTUM * average + (1 - _MOMENTUM) * value)
        return mean, variance
