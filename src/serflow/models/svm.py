"""An RBF support vector machine: the baseline for networks on the same features."""

import numpy as np
from pydantic import PositiveFloat

from serflow.config.base import ComponentConfig
from serflow.models.base import ClassicalEstimator, ClassicalPredictor
from serflow.models.scikit_learn import ScikitLearnPredictor


class SvmConfig(ComponentConfig):
    c: PositiveFloat
    """The inverse of the penalty."""
    linear: bool = False
    """Use a linear kernel in place of the RBF kernel."""


class SvmEstimator(ClassicalEstimator[SvmConfig]):
    config_type = SvmConfig

    def format_description(self) -> str:
        kernel = "a linear" if self.config.linear else "an RBF"
        return f"{kernel} support vector machine (C = {self.config.c:g})"

    def fit(
        self, vectors: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray, seed: int = 0
    ) -> ClassicalPredictor:
        from sklearn.svm import SVC

        svc = SVC(C=self.config.c, kernel="linear" if self.config.linear else "rbf")
        predictor = ScikitLearnPredictor(svc.fit(vectors, labels, sample_weights))
        predictor.parameter_count = svc.support_vectors_.size + svc.dual_coef_.size
        return predictor
