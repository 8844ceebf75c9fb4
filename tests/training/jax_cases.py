"""Stacked training against one fit at a time. test_stack.py runs this with the JAX backend."""

import numpy as np
import pytest
from helpers import extend_model

from serflow.config.loading import load_config
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS
from serflow.training import stack
from serflow.training.fitting import Dataset, Device, fit_models
from serflow.training.monitor import Monitor
from serflow.training.progress import DivergenceError
from serflow.training.task import FitTask, Partition

LABELS = np.arange(60) % 3
FEATURES = np.random.default_rng(0).normal(LABELS[:, None, None] / 3, 1, (60, 8, 4)).astype("f")
EXTRACTOR = FEATURE_EXTRACTORS.create_component(
    load_config({"features": {"mfcc": {"coefficients": 4}}}).features["mfcc"]
)
# A large epsilon, or Adam would amplify the rounding noise in the gradients that are zero.
TRAINING = {"epochs": 4, "batch_size": 8, "epsilon": 1e-2, "learning_rate": 0.02}
MODELS = {
    "gmtcnet_fast": ({"channels": 3, "blocks": 2}, {"crop": 6, "class_weight": "balanced"}),
    "timnet": ({"channels": 3, "blocks": 1, "dropout": 0}, {}),
    "srestcn": ({"filters": [3, 4], "attention": 2, "dropout": 0}, {"epochs": 12, "patience": 2}),
}


def build_model(name):
    network, training = MODELS[name]
    return extend_model(name, network=network, training=TRAINING | training, standardize=True)


def train_fits(model, stack_size, directory=None, features=FEATURES, **options):
    """Train three fits whose sizes give different step counts and ragged last batches."""
    tasks = []
    for index, size in enumerate([21, 16, 29]):
        rows = np.roll(np.arange(60), -15 * index)
        train, validation, test = (
            Partition(part, LABELS[part]) for part in np.split(rows, [size, size + 7, 40])[:3]
        )
        validation = validation if model.selection == "validation" else None
        path = directory / f"{index}.npz" if directory else None
        tasks.append(FitTask(f"fit{index}", [index], train, validation, Monitor(*test), path))
    cost = ESTIMATORS.create_component(model.network).estimate_cost(60, (8, 4), model.training)
    device = Device("jax", stack_memory_bytes=int(features.nbytes + stack_size * cost.memory_bytes))
    outcomes = fit_models(model, Dataset(features, EXTRACTOR, 3), tasks, device, **options)
    return sorted(outcomes, key=lambda outcome: outcome[0].name)


def assert_same_fits(actual_outcomes, expected_outcomes, tolerance):
    for (task, actual), (other, expected) in zip(actual_outcomes, expected_outcomes, strict=True):
        assert (actual.epoch, len(actual.curve)) == (expected.epoch, len(expected.curve))
        curves = ([[*row.values()] for row in result.curve] for result in (actual, expected))
        np.testing.assert_allclose(*curves, atol=tolerance)
        for weights in zip(actual.weights, expected.weights, strict=True):
            np.testing.assert_allclose(*weights, atol=tolerance)
        for arrays in zip(task.monitor.get_state(), other.monitor.get_state(), strict=True):
            np.testing.assert_allclose(*arrays, atol=tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_stacks_that_fit_the_memory_equal_single_fits(name):
    stacked, alone = (train_fits(build_model(name), stack_size) for stack_size in (2, 0))
    assert [result.stack_size for _, result in stacked] == [2, 2, 1]
    assert_same_fits(stacked, alone, tolerance=1e-4)
    if name == "srestcn":
        assert len({len(result.curve) for _, result in stacked}) > 1  # they stop at other epochs


def test_an_interrupted_stack_resumes_exactly_and_a_diverging_fit_stops_alone(
    tmp_path, monkeypatch
):
    def interrupt_in_epoch_3(fits):
        if len(fits[0].history.curve) == 3:
            raise KeyboardInterrupt

    model, features = (
        build_model("timnet").model_copy(update={"standardize": False}),
        FEATURES.copy(),
    )
    features[58] = np.inf  # only the third fit trains on this clip
    expected = train_fits(model, 3, features=features)
    assert isinstance(expected[2][1], DivergenceError)
    monkeypatch.setattr(stack, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_fits(model, 3, tmp_path, features, report_progress=interrupt_in_epoch_3)
    resumed = train_fits(model, 3, tmp_path, features)[:2]
    assert [result.resume_count for _, result in resumed] == [1, 1]
    assert_same_fits(resumed, expected[:2], tolerance=0)
