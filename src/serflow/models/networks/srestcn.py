"""S-ResTCN (Zhang and Zhu) and its ablations. Equation numbers are the paper's.

Activations have shape (positions · clips, channels) until the attention, so a causal convolution
is a shift by whole rows and one matrix multiplication.
"""

import math
from itertools import pairwise

import keras
from keras import layers, ops

from serflow.models.base import Shape
from serflow.models.networks.backend import Tensor, apply_optimization_barrier
from serflow.models.networks.dropout import apply_dropout
from serflow.models.srestcn import SResTcnConfig


class SResTcn(keras.Model):
    def __init__(self, config: SResTcnConfig, input_shape: Shape, class_count: int) -> None:
        super().__init__()
        self.config, widths = config, [1, *config.filters]
        self.blocks = [Block(config, a, b, 2**i) for i, (a, b) in enumerate(pairwise(widths))]
        self.projections = [
            _build_dense(widths[-1], config.attention, use_bias=False)
            for _ in (("query", "key", "value") if config.attention else ())
        ]
        if config.attention:
            # Each position is another feature. With keys equal to the queries, it starts by
            # attending to itself.
            self.projections[1].kernel.assign(self.projections[0].kernel)
        position_count = math.prod(input_shape) if config.readout == "flatten" else 1
        self.head = _build_dense(position_count * (config.attention or widths[-1]), class_count)
        self.seeds = keras.random.SeedGenerator() if config.dropout_position == "head" else None
        self.built = True

    @property
    def hidden_kernels(self) -> list[keras.Variable]:
        skips = [block.skip for block in self.blocks[1:] if block.skip]
        return [layer.kernel for layer in (*self.blocks[1:], *skips, *self.projections)]

    def call(self, values: Tensor, training: bool = False, clip_mask: Tensor = None) -> Tensor:
        """`clip_mask` is false for the padding clips, which the batch statistics leave out."""
        x = self.compute_embeddings(values, training, clip_mask)
        if training and self.seeds:
            x = apply_dropout(x, self.config.dropout, self.seeds)
        return self.head(x)

    def compute_embeddings(
        self, values: Tensor, training: bool = False, clip_mask: Tensor = None
    ) -> Tensor:
        clip_count = values.shape[0]
        x = ops.reshape(ops.transpose(ops.reshape(values, (clip_count, -1))), (-1, 1))
        row_mask = None if clip_mask is None else ops.tile(clip_mask, x.shape[0] // clip_count)
        for block in self.blocks:
            x = block(x, clip_count=clip_count, training=training, row_mask=row_mask)
        if self.projections:
            q, k, v = (_split_clips(project(x), clip_count) for project in self.projections)  # (3)
            scores = ops.matmul(q, ops.swapaxes(k, 1, 2)) / k.shape[-1] ** 0.5
            x = ops.matmul(ops.softmax(scores), v)  # (4)
        else:
            x = _split_clips(x, clip_count)
        return ops.mean(x, 1) if self.config.readout == "mean" else ops.reshape(x, (clip_count, -1))


class Block(keras.Layer):
    """Figure 2 and equation 2."""

    def __init__(self, config: SResTcnConfig, input_width: int, width: int, dilation: int) -> None:
        super().__init__()
        self.config, self.dilation = config, dilation
        self.kernel = self.add_weight((2, input_width, width), initializer="glorot_uniform")
        self.bias = self.add_weight((width,), initializer="zeros")
        # An epoch has few steps: at Keras's 0.99, the averages would lag by tens of epochs.
        self.norm = layers.BatchNormalization(momentum=0.9)
        self.norm.build((None, width))
        self.seeds = keras.random.SeedGenerator()
        needs_projection = config.residual and input_width != width
        self.skip = _build_dense(input_width, width) if needs_projection else None
        self.built = True

    def call(
        self, x: Tensor, *, clip_count: int, training: bool = False, row_mask: Tensor = None
    ) -> Tensor:
        shift = min(self.dilation * clip_count, x.shape[0])
        taps = ops.concatenate([ops.pad(x[:-shift], ((shift, 0), (0, 0))), x], axis=1)
        y = ops.matmul(taps, ops.reshape(self.kernel, (taps.shape[1], -1))) + self.bias
        y = ops.elu(self.norm(y, training=training, mask=row_mask))
        if training and self.config.dropout_position == "blocks":
            y = apply_dropout(y, self.config.dropout, self.seeds)
        if self.config.residual:
            y += self.skip(x) if self.skip else x
        return apply_optimization_barrier(y)


def _build_dense(input_width: int, width: int, use_bias: bool = True) -> layers.Dense:
    layer = layers.Dense(width, use_bias=use_bias)
    layer.build((None, input_width))
    return layer


def _split_clips(x: Tensor, clip_count: int) -> Tensor:
    return ops.swapaxes(ops.reshape(x, (-1, clip_count, x.shape[1])), 0, 1)
