import numpy as np
import pandas as pd
import pytest
from helpers import SVM_MODELS, build_overrides
from pipeline_helpers import read_report_table, run_jobs
from scipy.special import softmax

from serflow.models.ridge import RidgeConfig, RidgeEstimator
from serflow.models.temperature import apply_temperature, fit_temperature
from serflow.predict import Recognizer
from serflow.storage import read_csv, write_csv
from serflow.storage.bundles import Bundle
from serflow.training.calibration import calibrate_on_folds

RIDGE = RidgeEstimator(RidgeConfig(kind="ridge", penalty=0.01))


def draw_calibrated_logits(clip_count):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (clip_count, 3))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("temperature", [0.1, 1, 4])
def test_a_known_temperature_is_recovered(temperature):
    logits, labels = draw_calibrated_logits(10_000)
    fitted = fit_temperature(temperature * logits, labels, np.ones(len(labels)))
    assert fitted == pytest.approx(temperature, rel=0.05)
    rescaled = apply_temperature(softmax(temperature * logits, axis=1), temperature)
    np.testing.assert_allclose(rescaled, softmax(logits, axis=1), atol=1e-9)


def test_held_out_clips_without_errors_do_not_give_certainty():
    temperature = fit_temperature(np.eye(2)[labels := np.arange(10) % 2], labels, np.ones(10))
    assert softmax([1 / temperature, 0])[0] == pytest.approx(10.5 / 11, abs=1e-3)


def test_the_labels_of_a_fold_do_not_affect_its_calibrated_probabilities():
    logits, labels = draw_calibrated_logits(300)
    table = pd.DataFrame(softmax(3 * logits, axis=1), columns=["p_a", "p_b", "p_c"])
    table = table.assign(emotion=np.array([*"abc"])[labels], fold=np.arange(300) // 100)
    changed = table.assign(emotion=table.emotion.where(table.fold > 0, "a"))
    first, second = (calibrate_on_folds(t, [*"abc"], False).predictions for t in (table, changed))
    assert first.p_a[:100].equals(second.p_a[:100])
    assert not np.allclose(first.p_a[100:], second.p_a[100:])


def draw_pool(clip_counts, rng):
    """Each corpus shares one informative feature, and has another that works only there."""
    codes = np.repeat(np.arange(len(clip_counts)), clip_counts)
    labels = np.arange(len(codes)) % 2
    vectors = rng.normal(size=(len(codes), 5))
    vectors[:, 0] += labels
    vectors[np.arange(len(codes)), 1 + codes] += 4 * (labels - 0.5)
    return vectors, labels, codes


def test_ridge_matches_the_normal_equations_with_equal_corpus_weights():
    vectors, labels, codes = draw_pool([20, 200], np.random.default_rng(0))
    kernel, _ = RIDGE.fit_pool(vectors, labels, np.ones(220), 0, codes).weights
    weights = np.where(codes, 1 / 400, 1 / 40)
    centered = vectors - weights @ vectors
    covariance = (centered.T * weights) @ centered + 0.01 * 5 * np.eye(5)
    expected = np.linalg.solve(covariance, (centered.T * weights) @ np.eye(2)[labels])
    np.testing.assert_allclose(kernel / kernel[0, 1], expected / expected[0, 1], atol=1e-4)


def test_ridge_on_a_pool_is_calibrated_for_an_unseen_corpus():
    vectors, labels, codes = draw_pool([2000] * 4, np.random.default_rng(0))
    seen = codes < 3
    arguments = vectors[seen], labels[seen], np.ones(seen.sum()), 0
    errors = []
    for predictor in (RIDGE.fit_pool(*arguments, codes[seen]), RIDGE.fit(*arguments)):
        probabilities = predictor.predict(vectors[~seen])
        accuracy = (probabilities.argmax(axis=1) == labels[~seen]).mean()
        errors.append(abs(probabilities.max(axis=1).mean() - accuracy))
    assert errors[0] < 0.05 < 0.2 < errors[1]


def test_a_final_model_is_calibrated_on_held_out_speakers(tmp_path, manifest):
    overrides = build_overrides(manifest, SVM_MODELS, protocols=["speakers", "all"])
    run_jobs(tmp_path, overrides)
    final = Bundle.load(tmp_path / "results/experiments/mine/models/calls/svm_seed0.npz")
    held_out = read_report_table(tmp_path, "predictions")
    labels = pd.Index(final.metadata.classes).get_indexer(held_out.emotion)
    logits = np.log(held_out.filter(like="p_").to_numpy())
    expected = fit_temperature(logits, labels, np.ones(len(labels)))
    assert final.metadata.temperature == pytest.approx(expected, rel=1e-3)
    card, error = final.metadata.format_card(), final.metadata.calibration_errors["unseen speakers"]
    assert "calibrated on held-out speakers" in card
    assert f"{error:.1f} on unseen speakers" in card

    fitted = Bundle.load(tmp_path / "results/fits/calls/svm/all/seed0/fold0/model.npz")
    assert "not calibrated" in fitted.metadata.format_card()
    raw, calibrated = (
        Recognizer(bundle).predict(held_out.path[0]).filter(like="p_") for bundle in (fitted, final)
    )
    np.testing.assert_allclose(calibrated, softmax(np.log(raw) / expected, axis=1), atol=1e-3)


def test_a_ridge_model_of_a_pool_keeps_the_calibration_of_its_fit(tmp_path, manifest):
    clips, corpora = read_csv(manifest), {"calls": {"pool": ["low", "high"]}}
    is_low = clips.speaker.isin(["bass", "tenor"])
    for name, rows in {"low": clips[is_low], "high": clips[~is_low]}.items():
        write_csv(path := manifest.with_name(f"{name}.csv"), rows)
        corpora[name] = {"path": str(path)}
    models = {"linear": {"extends": "general", "features": "mfez"}}
    overrides = build_overrides(
        manifest, models, {"corpora": corpora}, protocols=["speakers", "all"]
    )
    run_jobs(tmp_path, overrides)
    final = Bundle.load(tmp_path / "results/experiments/mine/models/calls/linear_seed0.npz")
    assert final.metadata.temperature == 1
    assert "calibrated on held-out corpora" in final.metadata.format_card()
