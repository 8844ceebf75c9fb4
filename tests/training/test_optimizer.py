import numpy as np
import pytest
from helpers import extend_model
from network_helpers import build_network

from serflow.training.optimizer import State, apply_gradients, orthogonalize_kernel
from serflow.training.progress import compute_learning_rate_multiplier
from serflow.training.trainer import find_hidden_kernels


@pytest.mark.parametrize("shape", [(60, 20), (20, 60), (3, 20, 20)])
def test_an_orthogonalized_kernel_is_near_the_polar_factor(shape):
    kernel = np.random.default_rng(0).normal(size=shape).astype("float32")
    actual = np.reshape(orthogonalize_kernel(kernel), (-1, shape[-1])) / 60**0.5
    left, _, right = np.linalg.svd(kernel.reshape(actual.shape), full_matrices=False)
    assert np.linalg.norm(actual - left @ right, ord=2) < 0.35


def test_a_step_applies_adam_or_muon_with_nesterov_momentum():
    training = {"learning_rate": 0.1, "muon_rate": 2, "weight_decay": 0.04}
    config, rng = extend_model("gmtcnet_fast", training=training).training, np.random.default_rng(0)
    weights, gradients = ([*rng.normal(size=(2, 9, 4)).astype("float32")] for _ in range(2))
    zeros, momentum = np.zeros((9, 4), "float32"), 0.2 * rng.normal(size=(9, 4)).astype("float32")
    state = State(weights, [], [zeros, momentum], [zeros, zeros], np.float32(0))
    new_state = apply_gradients(config, state, gradients, 0.5, hidden_kernel_indices={1})
    nesterov_momentum = 0.9 * (0.9 * momentum + 0.1 * gradients[1]) + 0.1 * gradients[1]
    steps = 0.1 * np.sign(gradients[0]), 2 * 0.2 * orthogonalize_kernel(nesterov_momentum)
    for weight, step, actual in zip(weights, steps, new_state.weights, strict=True):
        np.testing.assert_allclose(actual, 0.98 * weight - 0.5 * step, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "changes", "expected_shapes"),
    [
        ("gmtcnet", {"channels": 4, "blocks": 1}, [(24, 9)] * 2),
        ("timnet", {"channels": 4, "blocks": 1}, [(4, 9)] * 4),
        ("restcn", {"filters": [2, 4]}, [(2, 2, 4), (2, 4)]),
    ],
)
def test_muon_gets_every_kernel_except_those_of_the_input_and_the_head(
    name, changes, expected_shapes
):
    network = build_network(extend_model(name, network=changes), (6, 5), 3)
    indices = sorted(find_hidden_kernels(network))
    assert [network.trainable_variables[index].shape for index in indices] == expected_shapes


def test_the_cosine_schedule_warms_up_and_ends_at_zero():
    config = extend_model("gmtcnet_fast").training
    multipliers = [compute_learning_rate_multiplier(config, x) for x in (0, 0.05, 0.5, 1)]
    assert multipliers == pytest.approx([0, 0.497, 0.5, 0], abs=1e-3)
