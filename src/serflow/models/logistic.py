"""Logistic regression: the probe on the features of a pretrained encoder."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from serflow.config.base import ComponentConfig, DistinctList
from serflow.config.model import WeightingConfig
from serflow.models.base import ClassicalEstimator, ClassicalPredictor, Shape


class LogisticConfig(ComponentConfig):
    c: Annotated[list[PositiveFloat], DistinctList, Field(min_length=1)]
    """The inverse of the penalty. Several values are searched by validation loss."""
    balanced: bool = False
    """Give each class the same total weight."""


class LogisticPredictor(ClassicalPredictor):
    def __init__(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self._kernel, self._bias = self.weights = [kernel, bias]
        self.parameter_count = kernel.size + bias.size

    def predict(self, features: np.ndarray) -> np.ndarray:
        from scipy.special import softmax

        return softmax(features.reshape(len(features), -1) @ self._kernel + self._bias, axis=1)


class LogisticEstimator(ClassicalEstimator[LogisticConfig]):
    config_type = LogisticConfig

    def format_description(self) -> str:
        values = ", ".join(f"{c:g}" for c in self.config.c)
        penalty = f"C chosen from {values}" if len(self.config.c) > 1 else f"C = {values}"
        weighting = "; classes weighted equally" if self.config.balanced else ""
        return f"a logistic regression ({penalty}{weighting})"

    def get_search_grid(self) -> dict[str, list[Any]]:
        return {"network.c": list(self.config.c)} if len(self.config.c) > 1 else {}

    def balances_classes(self, training: WeightingConfig | None) -> bool:
        return self.config.balanced or super().balances_classes(training)

    def reduce_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """The solution lies in the span of the clips, where wide vectors have fewer coordinates."""
        vectors = vectors.astype(float, copy=False)
        if vectors.shape[1] <= len(vectors):
            return vectors
        gram = vectors @ vectors.T
        return np.linalg.cholesky(gram + 1e-10 * (1 + gram.max()) * np.eye(len(gram)))

    def fit(
        self, vectors: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray, seed: int = 0
    ) -> ClassicalPredictor:
        from scipy.linalg import solve_triangular
        from sklearn.linear_model import LogisticRegression

        [c], vectors = self.config.c, vectors.astype(float, copy=False)
        reduced = self.reduce_vectors(vectors)
        regression = LogisticRegression(C=c, max_iter=2000).fit(reduced, labels, sample_weights)
        kernel, bias = regression.coef_.T, regression.intercept_
        if len(bias) == 1:  # of two classes, scikit-learn keeps only the second
            kernel, bias = np.pad(kernel, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
        if reduced is not vectors:
            kernel = vectors.T @ solve_triangular(reduced.T, kernel)
        return LogisticPredictor(kernel.astype(np.float32), bias.astype(np.float32))

    def load_predictor(
        self, weights: list[np.ndarray], input_shape: Shape, class_count: int, training: Any
    ) -> ClassicalPredictor:
        return LogisticPredictor(*weights[:2])
