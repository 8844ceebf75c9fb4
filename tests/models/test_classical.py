import numpy as np
import pytest
from helpers import extend_model
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from serflow.errors import UserError
from serflow.registry import ESTIMATORS
from serflow.training.fitting import Dataset, Device, fit_models
from serflow.training.monitor import Monitor
from serflow.training.task import FitTask, Partition

BALANCED = {"class_weight": "balanced"}
FOREST = {"kind": "sklearn", "classifier": "sklearn.ensemble.RandomForestClassifier"}


def generate_data(width, class_count):
    labels = np.minimum(np.arange(80) % 5, class_count - 1)
    features = (
        np.random.default_rng(0).normal(labels[:, None] / 3, size=(80, width)).astype("float32")
    )
    features[1] = features[0]
    return features, labels


def fit_and_predict(features, labels, network, training=None):
    """Train on the first 40 clips. Return the probabilities of the others, also after loading."""
    model = extend_model("mfez_svm", network=network, training=training, standardize=False)
    monitor = Monitor(np.arange(40, 80), labels[40:])
    task = FitTask("fit", [0], Partition(np.arange(40), labels[:40]), monitor=monitor)
    [(_, result)] = fit_models(model, Dataset(features[:, None], None, 0), [task], Device())
    if isinstance(result, Exception):
        raise result
    loaded = ESTIMATORS.create_component(model.network).load_predictor(result.weights, (), 0, None)
    np.testing.assert_allclose(loaded.predict(features[40:, None]), monitor.selected_probabilities)
    return monitor.selected_probabilities


@pytest.mark.parametrize(("width", "class_count"), [(5, 3), (200, 3), (200, 2)])
def test_the_logistic_regression_equals_scikit_learn(width, class_count):
    x, y = generate_data(width, class_count)
    oracle = LogisticRegression(C=0.1, class_weight="balanced", tol=1e-8).fit(x[:40], y[:40])
    actual = fit_and_predict(x, y, {"kind": "logistic", "c": 0.1, "balanced": True})
    np.testing.assert_allclose(actual, oracle.predict_proba(x[40:]), atol=3e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_balanced_svm_equals_scikit_learn(kernel):
    x, y = generate_data(5, 2)
    decisions = (
        SVC(C=0.5, kernel=kernel, class_weight="balanced")
        .fit(x[:40], y[:40])
        .decision_function(x[40:])
    )
    actual = fit_and_predict(x, y, {"c": 0.5, "linear": kernel == "linear"}, BALANCED)
    np.testing.assert_allclose(np.log(actual[:, 1] / actual[:, 0]) / 2, decisions, atol=1e-6)


def test_any_classifier_is_seeded_and_equals_scikit_learn():
    x, y = generate_data(5, 3)
    seed = FitTask("fit", [0], None).integer_seed
    oracle = RandomForestClassifier(5, random_state=seed).fit(x[:40], y[:40])
    actual = fit_and_predict(x, y, FOREST | {"options": {"n_estimators": 5}})
    np.testing.assert_array_equal(actual, oracle.predict_proba(x[40:]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classifier": "sklearn.ensemble.Forest"}, "Forest"),
        ({"classifier": "pathlib.Path"}, "expected a subclass"),
        ({"classifier": "sklearn.svm.SVR"}, "expected a classifier"),
        ({"options": {"trees": 5}}, "trees"),
    ],
)
def test_an_invalid_classifier_is_named(changes, message):
    with pytest.raises(UserError, match=rf"network\.classifier=.*{message}"):
        fit_and_predict(*generate_data(5, 3), FOREST | changes)
