"""A network's update and inference as pure functions, compiled once for any number of fits."""

import inspect
import math
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from serflow.config.model import TrainingConfig
from serflow.errors import UserError
from serflow.models.base import NetworkEstimator, Shape, get_network_input_shape
from serflow.models.networks.backend import Tensor, compile_function, compute_gradient
from serflow.models.networks.predictor import (
    average_over_crops,
    compute_probabilities,
    pad_to_batches,
)
from serflow.training.optimizer import State, apply_gradients
from serflow.user_code import load_user_function


class Trainer:
    """Trains one architecture. All values of a fit are in its `State`.

    Parameters
    ----------
    input_shape
        (frames, coefficients) of the features, before any crop.
    cpu_thread_count
        None on a GPU, which is fastest with whole batches.
    """

    def __init__(
        self,
        estimator: NetworkEstimator[Any],
        config: TrainingConfig,
        input_shape: Shape,
        class_count: int,
        cpu_thread_count: int | None,
    ) -> None:
        self.config, network_shape = config, get_network_input_shape(input_shape, config)
        self._build_network = partial(estimator.build_network, network_shape, class_count)
        self.network = network = self._build_network()
        self.parameter_count = sum(math.prod(weight.shape) for weight in network.trainable_weights)
        self._micro_batch_size = _choose_micro_batch_size(network, config, cpu_thread_count)
        self._hidden_kernel_indices = find_hidden_kernels(network)
        self._takes_mask = "clip_mask" in inspect.signature(network.call).parameters
        self._compute_losses = self._compute_cross_entropies
        if loss := config.loss:
            function = load_user_function(loss.file, loss.function)
            self._compute_losses = partial(function, **loss.options)
            _check_loss_shape(self._compute_losses, class_count, f"{loss.file}: {loss.function}")
        self.infer = partial(compute_probabilities, network)
        self._compiled_update = compile_function(self.update, estimator.is_built_in)
        self._compiled_infer = compile_function(lambda *a: self.infer(*a), estimator.is_built_in)

    def create_state(self, seed: int) -> State:
        """Return the initial state. Keras's initializers read the global random generators."""
        keras.utils.set_random_seed(seed)
        return read_state(self._build_network())

    def flatten_state(self, state: State) -> list[np.ndarray]:
        return [np.asarray(array) for array in keras.tree.flatten(state)]

    def unflatten_state(self, arrays: list[np.ndarray], template: State) -> State:
        return keras.tree.pack_sequence_as(template, arrays)

    def get_weights(self, state: State) -> list[np.ndarray]:
        """Return the weights as `keras.Model.set_weights` takes them."""
        variables = self.network.trainable_variables + self.network.non_trainable_variables
        for variable, value in zip(variables, state.weights + state.buffers, strict=True):
            variable.assign(value)
        return self.network.get_weights()

    def train_batch(
        self,
        state: State,
        features: np.ndarray,
        labels: np.ndarray,
        class_weights: np.ndarray,
        learning_rate_multiplier: float = 1,
    ) -> tuple[State, np.ndarray]:
        """Return the state after one update, and the batch's mean loss and accuracy before it."""
        # Batch normalization must see the real batch, so only micro-batches are padded.
        size = self._micro_batch_size or len(labels)
        count = math.ceil(self.config.batch_size / size) if self._micro_batch_size else 1
        clip_weights = np.full(len(labels), 1 / len(labels), np.float32)
        arrays = features, labels.astype(np.int32), clip_weights
        state, scores = self._compiled_update(
            state,
            *(pad_to_batches(array, count, size) for array in arrays),
            np.array(math.ceil(len(labels) / size), np.int32),
            class_weights.astype(np.float32),
            np.array(learning_rate_multiplier, np.float32),
        )
        return state, np.asarray(scores)

    def predict(self, state: State, features: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (clips, classes), averaged over each clip's crops."""
        batch_size = self._micro_batch_size or min(self.config.batch_size, 32)
        infer = partial(self._compiled_infer, state.weights, state.buffers)
        return average_over_crops(infer, features, self.config.crop, batch_size)

    def update(
        self,
        state: State,
        features: Tensor,
        labels: Tensor,
        clip_weights: Tensor,
        micro_batch_count: Tensor,
        class_weights: Tensor,
        learning_rate_multiplier: Tensor,
        is_padded: bool = False,
    ) -> tuple[State, Tensor]:
        """Sum the gradients of the first `micro_batch_count` micro-batches, and apply them.

        `features`, `labels` and `clip_weights` start with the axes (micro-batches, clips). If
        `is_padded`, batch statistics leave out the clips with weight 0.
        """

        def add_micro_batch(index: Any, totals: tuple[Any, ...]) -> tuple[Any, ...]:
            gradients, buffers, scores = totals
            x, y, w = features[index], labels[index], clip_weights[index]
            options = {"clip_mask": w > 0} if is_padded and self._takes_mask else {}

            def compute_objective(weights: list[Tensor]) -> tuple[Tensor, Any]:
                logits, new_buffers, penalties = self.network.stateless_call(
                    weights, buffers, x, training=True, return_losses=True, **options
                )
                losses = self._compute_losses(y, logits)
                if self.config.class_weight:
                    losses *= ops.take(class_weights, y)
                loss = ops.sum(w * (losses + sum(penalties)))
                accuracy = ops.sum(ops.where(ops.equal(ops.argmax(logits, 1), y), w, 0.0))
                new_buffers = [ops.convert_to_tensor(buffer) for buffer in new_buffers]
                return loss, (new_buffers, ops.stack([loss, accuracy]))

            new_gradients, (buffers, new_scores) = compute_gradient(
                compute_objective, state.weights
            )
            return list(map(ops.add, gradients, new_gradients)), buffers, scores + new_scores

        totals = [ops.zeros_like(weight) for weight in state.weights], state.buffers, ops.zeros(2)
        if features.shape[0] > 1:
            gradients, buffers, scores = ops.fori_loop(
                0, micro_batch_count, add_micro_batch, totals
            )
        else:
            gradients, buffers, scores = add_micro_batch(0, totals)
        state = apply_gradients(
            self.config, state, gradients, learning_rate_multiplier, self._hidden_kernel_indices
        )
        return state._replace(buffers=buffers), scores

    def _compute_cross_entropies(self, labels: Tensor, logits: Tensor) -> Tensor:
        losses = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
        if smoothing := self.config.label_smoothing:
            losses -= smoothing * (losses + ops.mean(ops.log_softmax(logits), axis=1))
        return losses


def read_state(network: keras.Model) -> State:
    """Return the network's present values, with an optimizer that has made no step."""
    weights = [variable.numpy() for variable in network.trainable_variables]
    buffers = [variable.numpy() for variable in network.non_trainable_variables]
    zeros = [np.zeros_like(weight) for weight in weights]
    return State(weights, buffers, zeros, zeros, np.zeros((), np.float32))


def find_hidden_kernels(network: keras.Model) -> set[int]:
    """Return the indices of the kernels that read no input and write no output of the network.

    Without the attribute `hidden_kernels`, these are all but the first and the last.
    """
    variables = network.trainable_variables
    kernels = [variable for variable in variables if sum(size > 1 for size in variable.shape) > 1]
    hidden_ids = {*map(id, getattr(network, "hidden_kernels", kernels[1:-1]))}
    return {index for index, variable in enumerate(variables) if id(variable) in hidden_ids}


def _choose_micro_batch_size(
    network: keras.Model, config: TrainingConfig, cpu_thread_count: int | None
) -> int | None:
    if not hasattr(network, "micro_batch_size"):
        return None
    if not cpu_thread_count:
        return config.batch_size
    max_size = network.micro_batch_size * cpu_thread_count * (2 if config.crop else 1)
    return math.ceil(config.batch_size / math.ceil(config.batch_size / max_size))


def _check_loss_shape(compute_losses: Any, class_count: int, source: str) -> None:
    shape = tuple(compute_losses(ops.zeros(3, "int32"), ops.ones((3, class_count))).shape)
    if shape != (3,):
        raise UserError(f"{source} must return one loss per clip, found shape {shape} for 3 clips")
