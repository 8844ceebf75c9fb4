"""Compiled inference of a Keras network."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops

from serflow.models.crops import extract_evaluation_crops
from serflow.models.networks.backend import Tensor, compile_function

_MAX_BATCH_SIZE = 8


class NetworkPredictor:
    """A network with its present weights. Outputs are averaged over each clip's crops."""

    def __init__(self, network: keras.Model, crop: int | None, use_xla: bool) -> None:
        self.network, self._crop = network, crop
        self._variables = [
            [variable.value for variable in variables]
            for variables in (network.trainable_variables, network.non_trainable_variables)
        ]
        self._infer = compile_function(
            lambda *arguments: compute_probabilities(network, *arguments), use_xla
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        crop_count = extract_evaluation_crops(features[:1], self._crop).shape[1]
        batch_size = crop_count * (1 if len(features) == 1 else _MAX_BATCH_SIZE)
        return average_over_crops(
            lambda batch: self._infer(*self._variables, batch), features, self._crop, batch_size
        )

    def compute_embeddings(self, features: np.ndarray) -> np.ndarray:
        embeddings = average_over_crops(self._embed, features, self._crop, 32)
        return embeddings.reshape(len(features), -1)

    def compute_feature_maps(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.network.compute_feature_maps(features))

    @cached_property
    def _embed(self) -> Callable[[np.ndarray], Tensor]:
        """A custom network whose graph Keras does not know gives its logits."""
        network = self.network
        if hasattr(network, "compute_embeddings"):
            return network.compute_embeddings
        while isinstance(last_layer := _find_last_weighted_layer(network), keras.Model):
            network = last_layer
        try:
            return keras.Model(network.inputs[0], last_layer.input)
        except (AttributeError, ValueError):
            return self.network


def compute_probabilities(
    network: keras.Model, weights: list[Tensor], buffers: list[Tensor], features: Tensor
) -> Tensor:
    logits, _ = network.stateless_call(weights, buffers, features, training=False)
    return ops.softmax(logits)


def average_over_crops(
    function: Callable[[np.ndarray], Any], features: np.ndarray, crop: int | None, batch_size: int
) -> np.ndarray:
    """Apply `function` to batches of one fixed size, and average its outputs per clip."""
    crops = extract_evaluation_crops(features, crop)
    rows = crops.reshape(-1, *crops.shape[2:])
    batches = pad_to_batches(rows, math.ceil(len(rows) / batch_size), batch_size)
    outputs = np.concatenate([function(batch) for batch in batches])[: len(rows)]
    return outputs.reshape(*crops.shape[:2], -1).mean(axis=1)


def pad_to_batches(array: np.ndarray, batch_count: int, batch_size: int) -> np.ndarray:
    """Pad with zeros to shape (batch_count, batch_size, ...), so that one compilation serves."""
    padding = [(0, batch_count * batch_size - len(array))] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, padding).reshape(batch_count, batch_size, *array.shape[1:])


def _find_last_weighted_layer(network: keras.Model) -> Any:
    return next((layer for layer in reversed(network.layers) if layer.trainable_weights), None)
