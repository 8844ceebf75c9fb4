"""Load a bundle as a function from features to class probabilities."""

from pathlib import Path
from typing import Any

import numpy as np

from serflow.errors import UserError
from serflow.models.base import Predictor, Shape
from serflow.models.temperature import apply_temperature
from serflow.registry import ESTIMATORS
from serflow.storage.bundles import Bundle
from serflow.storage.digests import compute_file_digest

_CHUNK_CLIP_COUNT = 256  # bounds the memory of the standardized copy


class Classifier:
    """A trained model. Inputs are unstandardized, of shape (clips, frames, coefficients)."""

    def __init__(self, bundle: Bundle, predictor: Predictor) -> None:
        self._bundle, self.predictor = bundle, predictor

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (clips, classes)."""
        probabilities = self._apply_method("predict", features)
        return apply_temperature(probabilities, self._bundle.metadata.temperature)

    def compute_embeddings(self, features: np.ndarray) -> np.ndarray:
        """Return a network's input to its last layer, or else the standardized feature vector."""
        return self._apply_method("compute_embeddings", features)

    def compute_feature_maps(self, features: np.ndarray) -> np.ndarray:
        """Return GM-TCNet's (clips, maps, frames, channels): each block, then the output."""
        return self._apply_method("compute_feature_maps", features)

    def _apply_method(self, name: str, features: np.ndarray) -> np.ndarray:
        method, bundle = getattr(self.predictor, name), self._bundle
        chunks = np.split(features, range(_CHUNK_CLIP_COUNT, len(features), _CHUNK_CLIP_COUNT))
        return np.concatenate([method((chunk - bundle.mean) / bundle.scale) for chunk in chunks])


def load_classifier(
    bundle: Bundle, input_shape: Shape, network_file: Path | str | None = None
) -> Classifier:
    """Load a bundle for features of `input_shape`, which is (frames, coefficients).

    `network_file` is the Python file of a custom network. A bundle cannot choose code to run, so
    the caller must name it, and it must equal the file that was used in training.
    """
    spec = bundle.metadata.spec
    config: Any = spec.model.network
    if training_file := ESTIMATORS.create_component(config).user_file:
        if not network_file or compute_file_digest(Path(network_file)) != spec.code:
            raise UserError(
                f"{spec.name} is a custom network: give {training_file.name}, as it was in "
                "training, with --network."
            )
        config = config.model_copy(update={"file": Path(network_file)})
    class_count, training = len(bundle.metadata.classes), spec.model.training
    estimator = ESTIMATORS.create_component(config)
    predictor = estimator.load_predictor(bundle.weights, input_shape, class_count, training)
    return Classifier(bundle, predictor)
