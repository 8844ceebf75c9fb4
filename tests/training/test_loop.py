import itertools

import numpy as np
import pytest
from helpers import extend_model
from network_helpers import build_trainer

from serflow.errors import UserError
from serflow.training import loop
from serflow.training.augmentation import Augmenter
from serflow.training.monitor import Monitor
from serflow.training.progress import DivergenceError, FitProgress
from serflow.training.task import FitTask, Partition, compute_input_statistics
from serflow.training.trainer import read_state

FEATURES = np.random.default_rng(0).normal(size=(72, 1, 6)).astype("float32")
LABELS = (FEATURES[:, 0, 0] > 0).astype(int)
TRAIN, VALIDATION, TEST = (Partition(rows, LABELS[rows]) for rows in np.split(np.arange(72), 3))


@pytest.fixture(scope="module")
def trainer():
    """It has every kind of state: batch statistics, dropout seeds, and an epoch to select."""
    training = {"epochs": 30, "batch_size": 8, "patience": 4, "learning_rate": 0.03}
    training |= {"schedule": "cosine", "offset": 0.01}
    return build_trainer(
        extend_model("restcn", network={"filters": [4]}, training=training), (1, 6), 2
    )


def train_fit(trainer, checkpoint_path=None, features=FEATURES, test=TEST):
    task = FitTask("fit", [0], TRAIN, VALIDATION, Monitor(*test), checkpoint_path)
    progress = FitProgress(
        task, trainer.config, compute_input_statistics(FEATURES, TRAIN, True, False)
    )
    augmenter = Augmenter(trainer.config, None, (1, 6))
    return loop.train_alone(trainer, augmenter, features, progress, lambda _: None), task.monitor


def are_equal(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def replace_rows(rows):
    features = FEATURES.copy()
    features[rows] = np.random.default_rng(1).normal(size=features[rows].shape)
    return features


def test_it_stops_after_its_patience_and_keeps_the_best_validation_epoch(trainer):
    result, monitor = train_fit(trainer)
    accuracies = [row["validation_accuracy"] for row in result.curve]
    assert result.epoch == np.argmax(accuracies) + 1 == len(accuracies) - 4
    trainer.network.set_weights(result.weights)
    mean, scale, _ = result.statistics
    odds = np.exp(trainer.network((FEATURES - mean) / scale))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    assert (
        (probabilities[VALIDATION.rows].argmax(1) == VALIDATION.labels).mean()
        == max(accuracies)
        > 0.6
    )
    np.testing.assert_allclose(monitor.selected_probabilities, probabilities[TEST.rows], atol=1e-5)
    best_accuracy = (monitor.best_probabilities.argmax(1) == TEST.labels).mean()
    assert best_accuracy == max(accuracy for _, accuracy in monitor.scores)


def test_the_test_clips_change_no_weight(trainer):
    weights = train_fit(trainer)[0].weights
    other_test = TEST._replace(labels=1 - TEST.labels)
    assert are_equal(
        weights, train_fit(trainer, None, replace_rows(TEST.rows), other_test)[0].weights
    )
    assert not are_equal(weights, train_fit(trainer, None, replace_rows(TRAIN.rows))[0].weights)


@pytest.mark.parametrize("step_count", [1, 3, 11])
def test_a_fit_that_stops_at_any_step_resumes_exactly(trainer, tmp_path, monkeypatch, step_count):
    expected, expected_monitor = train_fit(trainer)
    counter, train_batch = itertools.count(), trainer.train_batch

    def train_or_interrupt(*arguments):
        if next(counter) == step_count:
            raise KeyboardInterrupt
        return train_batch(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(trainer, "train_batch", train_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_fit(trainer, tmp_path / "checkpoint.npz")
    result, monitor = train_fit(trainer, tmp_path / "checkpoint.npz")
    assert are_equal(result.weights, expected.weights)
    assert are_equal(monitor.get_state(), expected_monitor.get_state())
    assert result.curve == expected.curve
    assert next(counter) == 3 * len(expected.curve) + 1  # no step was repeated


def test_a_damaged_checkpoint_is_not_resumed(trainer, tmp_path):
    (tmp_path / "checkpoint.npz").write_bytes(b"PK\x03\x04 truncated")
    assert train_fit(trainer, tmp_path / "checkpoint.npz")[0].resume_count == 0


def test_a_non_finite_loss_fails(trainer):
    with pytest.raises(DivergenceError, match="the loss is nan in epoch 1"):
        train_fit(trainer, features=FEATURES * np.inf)


def test_input_statistics_come_from_the_training_partition():
    partition = Partition(np.array([0, 5, 6, 9]), np.array([0, 0, 0, 1]))
    mean, scale, class_weights = compute_input_statistics(FEATURES, partition, True, True)
    np.testing.assert_allclose(mean, FEATURES[partition.rows].mean(axis=(0, 1)), atol=1e-6)
    np.testing.assert_allclose(scale, FEATURES[partition.rows].std(axis=(0, 1)), atol=1e-6)
    np.testing.assert_allclose(class_weights, [2 / 3, 2])


def test_a_custom_loss_replaces_the_cross_entropy_and_must_be_per_clip(tmp_path):
    def build_with_loss(expression):
        path = tmp_path / "loss.py"
        path.write_text(
            f"from keras import ops\ndef compute_loss(labels, logits): return {expression}"
        )
        network = {"channels": 2, "blocks": 1}
        return build_trainer(
            extend_model("gmtcnet", network=network, training={"loss": {"file": path}}), (1, 6), 2
        )

    trainer = build_with_loss("ops.sum(logits**2, axis=1) + ops.cast(labels, 'float32')")
    expected = (np.square(trainer.network(FEATURES[:9])).sum(axis=1) + LABELS[:9]).mean()
    _, (loss, _) = trainer.train_batch(
        read_state(trainer.network), FEATURES[:9], LABELS[:9], np.ones(2)
    )
    assert loss == pytest.approx(expected, rel=1e-5)
    with pytest.raises(UserError, match=r"one loss per clip, found shape \(\)"):
        build_with_loss("ops.sum(logits)")
