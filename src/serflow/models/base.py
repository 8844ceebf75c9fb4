"""The interface of estimators: classical ones, fitted in one call, and Keras networks."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from serflow.component import Component, ConfigT
from serflow.config.model import TrainingConfig, WeightingConfig
from serflow.storage.digests import compute_file_digest
from serflow.storage.specs import FIT_VERSION

if TYPE_CHECKING:
    import keras

Shape = tuple[int, ...]


class Predictor(Protocol):
    """A trained estimator. Inputs are standardized, of shape (clips, frames, coefficients)."""

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (clips, classes)."""

    def compute_embeddings(self, features: np.ndarray) -> np.ndarray:
        """Return the input of the last layer, of shape (clips, channels)."""


class FitCost(NamedTuple):
    """A high estimate for one fit, for resource requests and group sizes."""

    multiplication_count: float
    """Of the forward passes, over all clips and epochs."""
    memory_bytes: float
    """Besides the features and the framework."""


class Estimator(Component[ConfigT]):
    """A trainable classifier.

    Attributes
    ----------
    training_type
        The schema of the model's `training`.
    has_feature_maps
        Whether the report items `maps` and `entropy` apply.
    """

    training_type: ClassVar[type[WeightingConfig]] = WeightingConfig
    has_feature_maps: ClassVar[bool] = False

    @abstractmethod
    def estimate_cost(self, clip_count: int, input_shape: Shape, training: Any) -> FitCost:
        """Estimate one fit on `clip_count` clips of shape (frames, coefficients)."""

    @abstractmethod
    def load_predictor(
        self, weights: list[np.ndarray], input_shape: Shape, class_count: int, training: Any
    ) -> Predictor:
        """Return the trained estimator that a bundle's `weights` define."""

    def compute_source_digest(self) -> str:
        """Return the digest of the user's file, or ""."""
        return compute_file_digest(self.user_file) if self.user_file else ""

    def balances_classes(self, training: WeightingConfig | None) -> bool:
        return bool(training and training.class_weight)

    def get_fit_version(self, training: Any) -> int:
        """Return the version of the training code. Raising it makes existing fits stale."""
        return FIT_VERSION

    def check_is_portable(self) -> None:
        """Raise a `UserError` if loading a stranger's bundle of this kind would be unsafe."""

    def get_search_grid(self) -> dict[str, list[Any]]:
        """Return the settings that the estimator tunes by itself, as under `search`."""
        return {}


class ClassicalPredictor:
    """The base of predictors that take each clip as one vector.

    If `weights` is None, the bundle stores the arguments of `fit`, which needs no pickle.
    """

    parameter_count = 0
    weights: list[np.ndarray] | None = None
    calibrated_on = ""  # the held-out data, if the fit calibrated its probabilities

    @abstractmethod
    def predict(self, features: np.ndarray) -> np.ndarray: ...

    def compute_embeddings(self, features: np.ndarray) -> np.ndarray:
        return features.mean(axis=1)


class ClassicalEstimator(Estimator[ConfigT]):
    """An estimator that scikit-learn fits, without epochs or a GPU."""

    @abstractmethod
    def fit(
        self, vectors: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray, seed: int = 0
    ) -> ClassicalPredictor:
        """Return the trained estimator.

        Parameters
        ----------
        vectors
            Of shape (clips, features).
        labels
            Class indices of shape (clips,). Every class occurs.
        sample_weights
            Of shape (clips,), with mean 1.
        seed
            For an estimator that draws random numbers.
        """

    def fit_pool(
        self,
        vectors: np.ndarray,
        labels: np.ndarray,
        sample_weights: np.ndarray,
        seed: int,
        corpus_codes: np.ndarray,
    ) -> ClassicalPredictor:
        """Like `fit`, given the index of each clip's corpus in a pool."""
        return self.fit(vectors, labels, sample_weights, seed)

    def load_predictor(
        self, weights: list[np.ndarray], input_shape: Shape, class_count: int, training: Any
    ) -> ClassicalPredictor:
        """Repeat the fit from its stored arguments. Format 1 has only the first two."""
        vectors, labels, *others = weights
        sample_weights, seed = others or (np.ones(len(labels)), 0)
        return self.fit(vectors.reshape(len(labels), -1), labels, sample_weights, int(seed))

    def reduce_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Return smaller vectors that give the same predictions among these clips."""
        return vectors

    def estimate_cost(self, clip_count: int, input_shape: Shape, training: Any) -> FitCost:
        width = math.prod(input_shape)
        # Three copies of the vectors in float64, and two of their Gram matrix.
        memory_bytes = 8 * clip_count * (3 * width + 2 * min(clip_count, width))
        return FitCost(clip_count * min(clip_count, 10_000) * max(width, 1000), memory_bytes)


class NetworkEstimator(Estimator[ConfigT]):
    """A Keras network. Subclasses implement `build_network` and `estimate_clip_cost`.

    Attributes
    ----------
    is_built_in
        Whether the network compiles with XLA on a CPU, and takes a `clip_mask` if it uses batch
        statistics, so that several fits can train as one stack.
    """

    training_type = TrainingConfig
    is_built_in: ClassVar[bool] = True

    @abstractmethod
    def build_network(self, input_shape: Shape, class_count: int) -> "keras.Model":
        """Return a model from (clips, frames, coefficients) to logits (clips, classes)."""

    @abstractmethod
    def estimate_clip_cost(self, input_shape: Shape) -> tuple[float, float]:
        """Return the multiplications of one clip's forward pass, and the activations it keeps."""

    def estimate_cost(self, clip_count: int, input_shape: Shape, training: Any) -> FitCost:
        shape = get_network_input_shape(input_shape, training)
        multiplication_count, activation_count = self.estimate_clip_cost(shape)
        return FitCost(
            training.epochs * clip_count * multiplication_count,
            4 * min(training.batch_size, clip_count) * activation_count,
        )

    def load_predictor(
        self, weights: list[np.ndarray], input_shape: Shape, class_count: int, training: Any
    ) -> Predictor:
        from serflow.models.networks.predictor import NetworkPredictor

        network = self.build_network(get_network_input_shape(input_shape, training), class_count)
        network.set_weights(weights)
        return NetworkPredictor(network, training.crop, use_xla=self.is_built_in)


def get_network_input_shape(feature_shape: Shape, training: TrainingConfig) -> Shape:
    return training.crop or feature_shape[0], feature_shape[1]
