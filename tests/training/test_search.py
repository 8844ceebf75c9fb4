import numpy as np
import pytest
from helpers import extend_model
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from serflow.config.model import SearchOptionsConfig
from serflow.config.trials import list_trials
from serflow.training import search
from serflow.training.fitting import Dataset, Device
from serflow.training.task import Partition

RNG = np.random.default_rng(0)
LABELS, SPEAKERS = np.arange(120) % 2, np.arange(120) // 10
# Each speaker marks the classes in a direction of their own, which says nothing of the next.
SPEAKER_FEATURES = RNG.normal(size=(12, 2, 150))[SPEAKERS, LABELS] + RNG.normal(0, 0.1, (120, 150))
CLASS_FEATURES = RNG.normal(LABELS[:, None] / 2, size=(120, 5))


def run_search(model, features, groups=SPEAKERS, options=None, **fields):
    dataset = Dataset(features[:, None].astype("float32"), None, 2)
    trials = [search.Trial(*trial, dataset) for trial in list_trials(model)]
    train = Partition(np.arange(len(groups)), LABELS[: len(groups)])
    task = search.SearchTask("fit", [0], train, groups, **fields)
    [result] = search.search_settings(
        trials, [task], SearchOptionsConfig(**options or {}), Device()
    )
    return result


def test_trial_scores_equal_scikit_learns_grouped_cross_validation():
    candidates = [0.01, 1, 100]
    result = run_search(extend_model("mfez_svm", search={"network.c": candidates}), CLASS_FEATURES)
    options = {"groups": SPEAKERS, "cv": GroupKFold(3)}
    predictions = (
        cross_val_predict(SVC(C=c), scale(CLASS_FEATURES), LABELS, **options) for c in candidates
    )
    expected = [100 * balanced_accuracy_score(LABELS, predicted) for predicted in predictions]
    assert [trial.score for trial in result.trials] == pytest.approx(expected)
    assert result.chosen == np.argmax(expected)


@pytest.mark.parametrize(("groups", "expected_choice"), [(SPEAKERS, 1), (np.arange(120), 0)])
def test_a_probe_chooses_the_c_with_the_least_loss_on_unseen_groups(groups, expected_choice):
    model = extend_model("best", network={"c": [1, 1e-4]})
    result = run_search(model, SPEAKER_FEATURES, groups, search.PROBE_OPTIONS)
    options = {"groups": groups, "cv": GroupKFold(5), "method": "predict_proba"}
    regression = LogisticRegression(C=1e-4, tol=1e-8)
    expected = log_loss(
        LABELS, cross_val_predict(regression, scale(SPEAKER_FEATURES), LABELS, **options)
    )
    assert result.trials[1].score == pytest.approx(expected, abs=1e-3)
    assert result.chosen == expected_choice


@pytest.mark.parametrize("groups", [[0, 1, 0, 1], [0, 0, 0, 0]])
def test_without_an_inner_fold_the_first_trial_is_chosen(groups):
    result = run_search(
        extend_model("best"), CLASS_FEATURES, np.array(groups), search.PROBE_OPTIONS
    )
    assert (result.chosen, result.trials[0].score) == (0, None)


def test_a_validation_partition_replaces_the_inner_folds():
    model = extend_model("mfez_svm", search={"network.c": [1, 100]}, standardize=False)
    validation = Partition(np.arange(80, 120), LABELS[80:])
    result = run_search(model, CLASS_FEATURES, SPEAKERS[:80], validation=validation)
    accuracy = (
        SVC(C=100).fit(CLASS_FEATURES[:80], LABELS[:80]).score(CLASS_FEATURES[80:], LABELS[80:])
    )
    assert result.trials[1].score == pytest.approx(100 * accuracy)


def test_a_search_resumes_after_its_finished_fits(tmp_path, monkeypatch):
    model, names, fit_models = (
        extend_model("mfez_svm", search={"network.c": [1, 100]}),
        [],
        search.fit_models,
    )

    def record_fits(model, dataset, tasks, device):
        names.extend(task.name for task in tasks)
        return fit_models(model, dataset, tasks, device)

    expected = run_search(model, CLASS_FEATURES, checkpoint_directory=tmp_path)
    (tmp_path / "trial1_fold2.npy").unlink()
    monkeypatch.setattr(search, "fit_models", record_fits)
    assert run_search(model, CLASS_FEATURES, checkpoint_directory=tmp_path) == expected
    assert names == ["fit/trial1_fold2"]


def test_a_diverging_trial_is_not_chosen():
    grid = {"training.learning_rate": [1e30, 0.01]}
    model = extend_model(
        "gmtcnet", network={"channels": 2, "blocks": 1}, training={"epochs": 2}, search=grid
    )
    result = run_search(model, CLASS_FEATURES, options={"fold_count": 2})
    assert (result.trials[0].score, result.chosen) == (None, 1)
