import keras
import numpy as np
import pytest

from serflow.registry import ESTIMATORS
from serflow.training.trainer import Trainer, read_state


def build_network(model, shape, class_count, seed=0):
    keras.utils.set_random_seed(seed)
    return ESTIMATORS.create_component(model.network).build_network(shape, class_count)


def build_trainer(model, shape, class_count, cpu_thread_count=1):
    keras.utils.set_random_seed(0)
    estimator = ESTIMATORS.create_component(model.network)
    return Trainer(estimator, model.training, shape, class_count, cpu_thread_count)


def train_beside_oracle(trainer, oracle, batch_sizes, class_weights=None):
    """Apply equal batches to both, and compare losses and predictions. Return our weights."""
    state, rng = read_state(trainer.network), np.random.default_rng(0)
    class_count = oracle.output_shape[1]
    weights = np.ones(class_count) if class_weights is None else class_weights
    for size in batch_sizes:
        x = rng.normal(size=(size, *oracle.input_shape[1:])).astype("float32")
        y = rng.integers(class_count, size=size)
        oracle.reset_metrics()
        state, (loss, _) = trainer.train_batch(state, x, y, weights)
        assert loss == pytest.approx(oracle.train_on_batch(x, y, weights[y]), rel=1e-4)
    np.testing.assert_allclose(trainer.predict(state, x), keras.ops.softmax(oracle(x)), atol=1e-4)
    return trainer.get_weights(state)
