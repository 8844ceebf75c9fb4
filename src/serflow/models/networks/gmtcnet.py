"""GM-TCNet (Ye et al., Speech Communication 145, 2022). Equation numbers are the paper's.

Activations are columns, so all the convolutions of a level are one matrix multiplication.
"""

import keras
from keras import ops

from serflow.models.base import Shape
from serflow.models.gmtcnet import GmTcNetConfig
from serflow.models.networks.backend import Function, Tensor, apply_optimization_barrier
from serflow.models.networks.columns import (
    add_kernel,
    average_over_time,
    build_causal_factors,
    convolve_pointwise,
    to_columns,
)


class GmTcNet(keras.Model):
    # Clips do not interact, so a batch can be split into micro-batches that stay in cache.
    micro_batch_size = 8

    def __init__(self, config: GmTcNetConfig, input_shape: Shape, class_count: int) -> None:
        super().__init__()
        self.config, width = config, config.channels
        self.entry = add_kernel(self, input_shape[1], width)
        self.blocks = [
            [
                add_kernel(self, width, width, tap_count=2, copy_count=2 * config.sub_blocks)
                for _ in range(config.levels)
            ]
            for _ in range(config.blocks)
        ]
        self.head = add_kernel(self, width, class_count)
        self.built = True

    @property
    def hidden_kernels(self) -> list[keras.Variable]:
        return [kernel for kernels in self.blocks for kernel in kernels]

    def call(self, mfcc: Tensor) -> Tensor:
        """Map (clips, frames, coefficients) to logits (clips, classes)."""
        pooled = average_over_time(self._apply_blocks(mfcc)[-1], clip_count=mfcc.shape[0])
        return ops.transpose(convolve_pointwise(self.head, pooled))

    def compute_embeddings(self, mfcc: Tensor) -> Tensor:
        return ops.mean(self.compute_feature_maps(mfcc)[:, -1], axis=1)

    def compute_feature_maps(self, mfcc: Tensor) -> Tensor:
        """Return (clips, maps, frames, channels): each block's F, then the module's output."""
        maps = ops.stack(self._apply_blocks(mfcc))
        return ops.transpose(ops.reshape(maps, (*maps.shape[:2], -1, mfcc.shape[0])), (3, 0, 2, 1))

    def _apply_blocks(self, mfcc: Tensor) -> list[Tensor]:
        g = convolve_pointwise(self.entry, to_columns(mfcc))  # (3)
        outputs = []
        for block, kernels in enumerate(self.blocks):
            f = g
            for level, kernel in enumerate(kernels):
                dilation = 2 ** (block + level if self.config.dilation == "ours" else block)
                factors = build_causal_factors(kernel, f, shift=dilation * mfcc.shape[0])
                f = apply_optimization_barrier(_compute_gated_mean(*factors))  # (4) to (7)
            outputs.append(f)
            g = g + f  # (8)
        skip = sum(outputs) if self.config.scale == "multi" else outputs[-1]
        return [*outputs, ops.leaky_relu(apply_optimization_barrier(skip), negative_slope=0.05)]


@ops.custom_gradient
def _compute_gated_mean(kernel: Tensor, taps: Tensor) -> tuple[Tensor, Function]:
    """The mean over sub-blocks of relu(a) · sigmoid(relu(b)). The kernel has all a, then all b."""
    channel_count = taps.shape[0] // 2 - 1
    a, b = ops.split(ops.matmul(kernel, taps), 2)
    sub_block_count = a.shape[0] // channel_count
    gate = ops.sigmoid(ops.relu(b))
    output = sum(ops.split(ops.relu(a) * gate, sub_block_count)) / sub_block_count

    def backward(upstream: Tensor) -> tuple[Tensor, Tensor]:
        # One pass over memory, where automatic differentiation makes several.
        values, gates = (ops.reshape(x, (sub_block_count, channel_count, -1)) for x in (a, gate))
        a_gradient = ops.where(values > 0, upstream / sub_block_count * gates, 0.0)
        b_gradient = ops.where(gates > 0.5, a_gradient * values * (1 - gates), 0.0)
        gradient = ops.reshape(ops.concatenate([a_gradient, b_gradient]), (kernel.shape[0], -1))
        kernel_gradient = ops.matmul(gradient, ops.transpose(taps))
        return kernel_gradient, ops.matmul(ops.transpose(kernel), gradient)

    return output, backward
