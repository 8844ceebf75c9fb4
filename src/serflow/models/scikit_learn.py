"""Any scikit-learn classifier, by its import path."""

from pkgutil import resolve_name
from typing import Any

import numpy as np
from pydantic import Field

from serflow.config.base import ComponentConfig
from serflow.config.model import Options
from serflow.errors import UserError
from serflow.models.base import ClassicalEstimator, ClassicalPredictor


class ScikitLearnConfig(ComponentConfig):
    classifier: str
    """The import path of the class, such as `sklearn.ensemble.RandomForestClassifier`."""
    options: Options = Field({})
    """Keyword arguments of the class. `random_state` is the fit's seed unless it is given."""


class ScikitLearnPredictor(ClassicalPredictor):
    def __init__(self, classifier: Any) -> None:
        self._classifier = classifier

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Without probabilities, use the softmax of the decision values, which is uncalibrated."""
        from scipy.special import softmax

        classifier, vectors = self._classifier, features.reshape(len(features), -1)
        if hasattr(classifier, "predict_proba"):
            return classifier.predict_proba(vectors)
        if not hasattr(classifier, "decision_function"):
            return np.eye(len(classifier.classes_))[classifier.predict(vectors)]
        decisions = classifier.decision_function(vectors)
        if decisions.ndim == 1:
            decisions = np.column_stack([-decisions, decisions])
        return softmax(decisions, axis=1)


class ScikitLearnEstimator(ClassicalEstimator[ScikitLearnConfig]):
    config_type = ScikitLearnConfig

    def format_description(self) -> str:
        options = "; ".join(f"{key}: {value}" for key, value in self.config.options.items())
        text = f"a {self.config.classifier.rpartition('.')[2]}"
        return f"{text} ({options})" if options else text

    def fit(
        self, vectors: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray, seed: int = 0
    ) -> ClassicalPredictor:
        from sklearn.base import BaseEstimator, is_classifier

        name, options = self.config.classifier, self.config.options
        try:
            classifier_type = resolve_name(name)
            if not (
                isinstance(classifier_type, type) and issubclass(classifier_type, BaseEstimator)
            ):
                raise TypeError("expected a subclass of sklearn.base.BaseEstimator")
            if not is_classifier(classifier := classifier_type(**options)):
                raise TypeError("expected a classifier")
            if "random_state" in classifier.get_params() and "random_state" not in options:
                classifier.set_params(random_state=seed)
            is_weighted = (sample_weights != 1).any()
            arguments = {"sample_weight": sample_weights} if is_weighted else {}
            return ScikitLearnPredictor(classifier.fit(vectors, labels, **arguments))
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise UserError(f"network.classifier={name}: {error}") from error

    def check_is_portable(self) -> None:
        raise UserError(
            f"cannot predict with {self.config.classifier}: loading it would run code that the "
            "bundle names. Its scores are valid; to predict, train the kind svm or logistic."
        )
