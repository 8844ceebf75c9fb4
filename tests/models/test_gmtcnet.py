import keras
import numpy as np
import plain
import pytest
from helpers import extend_model
from keras import ops
from network_helpers import build_network, build_trainer, train_beside_oracle

from serflow.models.networks.backend import compile_function, compute_gradient

SMALL = {"channels": 5, "blocks": 3}


def fuse_weights(network, values):
    """Stack the plain network's weights or gradients as the fused network stores them."""
    by_layer = {}
    for variable, value in zip(network.trainable_variables, values, strict=True):
        by_layer.setdefault(variable.path.split("/")[-2], []).append(np.asarray(value))
    rows = {
        name: np.column_stack([kernel.reshape(-1, len(bias)).T, bias])
        for name, (kernel, bias) in by_layer.items()
    }
    levels = sorted({name[2:].rsplit("_", 1)[0] for name in rows if name.startswith("a_")})
    stacks = [
        [rows[name] for name in sorted(rows) if name[2:].startswith(f"{level}_")]
        for level in levels
    ]
    return [rows["entry"], *map(np.concatenate, stacks), rows["head"]]


def build_equivalent_networks(model, shape, fused=None):
    keras.utils.set_random_seed(0)
    oracle, rng = plain.compile_network(model, shape, 4), np.random.default_rng(0)
    oracle.set_weights([w + rng.normal(0, 0.02, w.shape) for w in oracle.get_weights()])
    fused = fused or build_network(model, shape, 4)
    fused.set_weights(fuse_weights(oracle, oracle.get_weights()))
    return oracle, fused


def compute_gradients_and_logits(network, x, use_xla):
    def compute_objective(weights):
        logits, _ = network.stateless_call(weights, [], x)
        return ops.sum(ops.sin(logits)), logits

    weights = [ops.convert_to_tensor(w) for w in network.get_weights()]
    return compile_function(lambda w: compute_gradient(compute_objective, w), use_xla)(weights)


@pytest.mark.parametrize(
    ("changes", "frame_count"),
    [
        ({}, 188),
        (SMALL | {"levels": 1, "sub_blocks": 1}, 11),
        (SMALL | {"levels": 4, "sub_blocks": 2}, 8),  # dilations reach and pass the clip's length
        (SMALL | {"sub_blocks": 5, "scale": "max"}, 20),
        (SMALL | {"dilation": "raw"}, 20),
    ],
)
def test_outputs_and_gradients_equal_the_plain_network(changes, frame_count):
    model = extend_model("gmtcnet", network=changes)
    oracle, fused = build_equivalent_networks(model, (frame_count, 39))
    x = np.random.default_rng(1).normal(size=(3, frame_count, 39)).astype("float32")
    expected_gradients, expected_logits = compute_gradients_and_logits(oracle, x, use_xla=False)
    gradients, logits = compute_gradients_and_logits(fused, x, use_xla=True)
    np.testing.assert_allclose(logits, expected_logits, atol=1e-4)
    for actual, expected in zip(gradients, fuse_weights(oracle, expected_gradients), strict=True):
        assert np.linalg.norm(actual - expected) < 2e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("cpu_thread_count", "class_weights"), [(1, None), (None, np.array([0.2, 1, 3, 0.5]))]
)
def test_micro_batches_ragged_batches_and_class_weights_give_the_updates_of_keras(
    cpu_thread_count, class_weights
):
    training = {"batch_size": 20, "class_weight": None if class_weights is None else "balanced"}
    model = extend_model("gmtcnet", network=SMALL, training=training)
    trainer = build_trainer(model, (16, 6), 4, cpu_thread_count)
    oracle, _ = build_equivalent_networks(model, (16, 6), trainer.network)
    weights = train_beside_oracle(trainer, oracle, (20, 9, 1, 20), class_weights)
    for actual, expected in zip(weights, fuse_weights(oracle, oracle.get_weights()), strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-5)


def test_a_frame_affects_neither_earlier_frames_nor_other_clips():
    _, network = build_equivalent_networks(extend_model("gmtcnet", network=SMALL), (30, 6))
    x = np.random.default_rng(3).normal(size=(3, 30, 6)).astype("float32")
    changed = x.copy()
    changed[1, 17] += 5
    difference = network.compute_feature_maps(changed) - network.compute_feature_maps(x)
    is_affected = np.abs(difference).max(axis=(1, 3)) > 0
    assert is_affected[1, 17:].all()
    assert not is_affected[1, :17].any()
    assert not is_affected[[0, 2]].any()


@pytest.mark.parametrize(
    ("name", "millions"),
    [("raw128", 0.261), ("raw256", 0.298), ("ours128", 0.224), ("gmtcnet", 0.261)],
)
def test_parameter_counts_equal_table_8(name, millions):
    count = build_network(extend_model(name), (188, 39), 7).count_params()
    assert round(count / 1e6, 3) == millions
    assert name != "gmtcnet" or count == 260_644


def test_each_convolution_starts_glorot_uniform_with_zero_bias():
    kernel = build_network(extend_model("gmtcnet"), (188, 39), 7).get_weights()[1]
    assert np.abs(kernel).max() == pytest.approx(np.sqrt(6 / (78 + 78)), rel=1e-2)
    assert not kernel[:, -1].any()
