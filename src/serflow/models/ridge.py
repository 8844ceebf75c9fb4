"""Ridge regression on one-hot labels. With a strong penalty, it transfers well between corpora."""

import numpy as np
from pydantic import PositiveFloat

from serflow.config.base import ComponentConfig
from serflow.models.base import ClassicalEstimator, ClassicalPredictor, Shape
from serflow.models.logistic import LogisticPredictor
from serflow.models.temperature import fit_temperature

_DEFAULT_TEMPERATURE = 0.1  # the outputs estimate probabilities, and are too small as logits


class RidgeConfig(ComponentConfig):
    penalty: PositiveFloat
    """The weight of the squared kernel in the mean squared error, per feature."""


class RidgeEstimator(ClassicalEstimator[RidgeConfig]):
    config_type = RidgeConfig

    def format_description(self) -> str:
        return (
            f"a ridge regression on one-hot labels (penalty {self.config.penalty:g} per clip and "
            "feature; the corpora of a pool are weighted equally)"
        )

    def fit(
        self, vectors: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray, seed: int = 0
    ) -> ClassicalPredictor:
        kernel, bias = self._solve_regression(vectors, labels, sample_weights)
        return LogisticPredictor(kernel / _DEFAULT_TEMPERATURE, bias / _DEFAULT_TEMPERATURE)

    def fit_pool(
        self,
        vectors: np.ndarray,
        labels: np.ndarray,
        sample_weights: np.ndarray,
        seed: int,
        corpus_codes: np.ndarray,
    ) -> ClassicalPredictor:
        """Weight the corpora equally, and fit the temperature by holding out each in turn.

        A corpus that alone has one of the classes is not held out.
        """

        def compute_weights(rows: np.ndarray) -> np.ndarray:
            """Each class keeps its total weight."""
            codes, classes = corpus_codes[rows], labels[rows]
            weights = 1 / np.bincount(codes)[codes]
            return (
                weights
                * (np.bincount(labels, sample_weights) / np.bincount(classes, weights))[classes]
            )

        logits, held_out = [], []
        for code in np.unique(corpus_codes):
            if {*labels[rows := corpus_codes != code]} == {*labels}:
                kernel, bias = self._solve_regression(
                    vectors[rows], labels[rows], compute_weights(rows)
                )
                logits.append(vectors[~rows] @ kernel + bias)
                held_out.append(np.flatnonzero(~rows))
        weights = compute_weights(np.arange(len(labels)))
        if not held_out:
            return self.fit(vectors, labels, weights)
        rows = np.concatenate(held_out)
        temperature = fit_temperature(np.concatenate(logits), labels[rows], weights[rows])
        kernel, bias = self._solve_regression(vectors, labels, weights)
        predictor = LogisticPredictor(kernel / temperature, bias / temperature)
        predictor.calibrated_on = "held-out corpora of the training pool"
        return predictor

    def load_predictor(
        self, weights: list[np.ndarray], input_shape: Shape, class_count: int, training: object
    ) -> ClassicalPredictor:
        return LogisticPredictor(*weights)

    def _solve_regression(
        self, vectors: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import Ridge

        alpha = self.config.penalty * vectors.shape[1] * sample_weights.sum()
        targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        regression = Ridge(alpha).fit(vectors, targets, sample_weights)
        return regression.coef_.T.astype(np.float32), regression.intercept_.astype(np.float32)
