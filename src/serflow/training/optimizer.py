"""One update of the weights. Keras's optimizers have no stateless form on TensorFlow."""

import math
from collections.abc import Collection
from typing import NamedTuple

from keras import ops

from serflow.config.model import TrainingConfig
from serflow.models.networks.backend import Tensor

_QUINTIC_COEFFICIENTS = 3.4445, -4.775, 2.0315
_ADAM_STEP_RMS = 0.2  # of a typical Adam step, so that the two learning rates compare


class State(NamedTuple):
    weights: list[Tensor]
    buffers: list[Tensor]  # batch statistics and dropout seeds
    first_moments: list[Tensor]
    second_moments: list[Tensor]
    step_count: Tensor


def apply_gradients(
    config: TrainingConfig,
    state: State,
    gradients: list[Tensor],
    learning_rate_multiplier: Tensor,
    hidden_kernel_indices: Collection[int] = (),
) -> State:
    """Apply Adam; with `muon_rate`, apply Muon to the weights at `hidden_kernel_indices`."""
    new = State([], state.buffers, [], [], state.step_count + 1)
    multiplier, step_count = learning_rate_multiplier, new.step_count
    bias_correction = ops.sqrt(1 - config.beta_2**step_count) / (1 - config.beta_1**step_count)
    rows = zip(state.weights, state.first_moments, state.second_moments, gradients, strict=True)
    for index, (w, m, v, g) in enumerate(rows):
        m, v = m + (g - m) * (1 - config.beta_1), v + (g * g - v) * (1 - config.beta_2)
        if config.muon_rate and index in hidden_kernel_indices:
            nesterov_momentum = m + (g - m) * (1 - config.beta_1)
            direction = orthogonalize_kernel(nesterov_momentum)
            step = config.muon_rate * multiplier * _ADAM_STEP_RMS * direction
        else:
            learning_rate = config.learning_rate * multiplier * bias_correction
            step = learning_rate * m / (ops.sqrt(v) + config.epsilon)
        if config.weight_decay:
            step += config.weight_decay * multiplier * w
        new.weights.append(w - step)
        new.first_moments.append(m)
        new.second_moments.append(v)
    return new


def orthogonalize_kernel(kernel: Tensor) -> Tensor:
    """Keep the singular vectors and equalize the singular values, at an RMS of about 1.

    This is Muon's Newton-Schulz iteration (Jordan et al., 2024).
    """
    x = ops.reshape(kernel, (math.prod(kernel.shape[:-1]), -1))
    is_wide = x.shape[0] < x.shape[1]
    x = (ops.transpose(x) if is_wide else x) / (ops.sqrt(ops.sum(x * x)) + 1e-12)
    a, b, c = _QUINTIC_COEFFICIENTS
    for _ in range(4):
        gram = ops.matmul(ops.transpose(x), x)
        x = a * x + ops.matmul(x, b * gram + c * ops.matmul(gram, gram))
    return ops.reshape(ops.transpose(x) if is_wide else x, kernel.shape) * x.shape[0] ** 0.5
