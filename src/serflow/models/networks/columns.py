"""Causal convolutions on activations of shape (channels, frames · clips).

A delay of d frames is a shift by d · clips columns, so a convolution is one matrix
multiplication. The last column of each kernel is its bias.
"""

import keras
import numpy as np
from keras import ops

from serflow.models.networks.backend import Tensor


def add_kernel(
    layer: keras.Layer, input_width: int, output_width: int, tap_count: int = 1, copy_count: int = 1
) -> keras.Variable:
    """Add stacked convolutions, each Glorot-uniform as a separate layer is, with zero biases."""
    limit = np.sqrt(6 / (tap_count * (input_width + output_width)))
    shape = copy_count * output_width, tap_count * input_width + 1
    values = np.random.uniform(-limit, limit, shape)
    values[:, -1] = 0
    return layer.add_weight(shape, initializer=lambda *_, **__: values.astype("float32"))


def to_columns(x: Tensor) -> Tensor:
    """Convert from shape (clips, frames, channels)."""
    return ops.reshape(ops.transpose(x), (x.shape[2], -1))


def convolve_pointwise(kernel: Tensor, x: Tensor) -> Tensor:
    return ops.matmul(kernel, _append_ones(x))


def build_causal_factors(kernel: Tensor, x: Tensor, shift: int) -> tuple[Tensor, Tensor]:
    """Return two matrices whose product is the convolution of size 2."""
    delayed = ops.pad(x[:, :-shift], ((0, 0), (min(shift, x.shape[1]), 0)))
    # A zero column makes the papers' 79 inputs 80, a whole number of vector registers.
    return ops.pad(kernel, ((0, 0), (0, 1))), _append_ones(delayed, x, row_count=2)


def average_over_time(x: Tensor, clip_count: int) -> Tensor:
    return ops.mean(ops.reshape(x, (x.shape[0], -1, clip_count)), axis=1)


def _append_ones(*inputs: Tensor, row_count: int = 1) -> Tensor:
    return ops.concatenate([*inputs, ops.ones((row_count, inputs[0].shape[1]))])
