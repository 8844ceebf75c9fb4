import keras
import numpy as np
import plain
import pytest
from helpers import extend_model
from network_helpers import build_trainer, train_beside_oracle

from serflow.models.networks.dropout import apply_dropout


def pair_layers(oracle, network):
    for i, block in enumerate(network.blocks):
        yield oracle.get_layer(f"conv{i}").weights, [block.kernel, block.bias]
        yield oracle.get_layer(f"norm{i}").weights, block.norm.weights
        if block.skip:
            yield oracle.get_layer(f"skip{i}").weights, block.skip.weights
    for name, layer in [*zip("qkv", network.projections, strict=False), ("head", network.head)]:
        yield oracle.get_layer(name).weights, layer.weights


@pytest.mark.parametrize(
    ("name", "readout"), [("tcn", "flatten"), ("restcn", "mean"), ("srestcn", "flatten")]
)
def test_updates_and_batch_statistics_equal_the_plain_network(name, readout):
    # A large epsilon, or Adam would amplify the rounding noise in the gradients that are zero.
    training = {"batch_size": 12, "epsilon": 1e-2, "learning_rate": 0.01}
    network = {"filters": [4, 8, 8], "dropout": 0, "readout": readout}
    model = extend_model(name, network=network, training=training)
    trainer, oracle = build_trainer(model, (1, 16), 3), plain.compile_network(model, (1, 16), 3)
    layers = pair_layers(oracle, trainer.network)
    pairs = [pair for weights in layers for pair in zip(*weights, strict=True)]
    assert len(pairs) == len(oracle.weights)
    for expected, actual in pairs:
        actual.assign(np.reshape(expected, actual.shape))
    train_beside_oracle(trainer, oracle, (12, 5, 12))
    for expected, actual in pairs:
        np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), atol=1e-4)


@pytest.mark.parametrize("dropout_rate", [0.1, 0.5])
def test_dropout_masks_are_unbiased_and_independent(dropout_rate):
    seeds, ones = keras.random.SeedGenerator(0), keras.ops.ones((1000, 256))
    first, second = (np.asarray(apply_dropout(ones, dropout_rate, seeds)) for _ in range(2))
    assert np.unique(first) == pytest.approx([0, 1 / (1 - dropout_rate)])
    assert (first == 0).mean() == pytest.approx(dropout_rate, abs=0.005)
    for other in (second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01


@pytest.mark.parametrize("position", ["blocks", "head"])
def test_each_step_draws_a_new_mask(position):
    network = {"filters": [4], "dropout_position": position}
    model = extend_model("tcn", network=network, training={"learning_rate": 1e-12})
    trainer = build_trainer(model, (1, 16), 3)
    batch = np.random.default_rng(0).normal(size=(6, 1, 16)).astype("float32"), np.arange(6) % 3
    state, first = trainer.train_batch(trainer.create_state(0), *batch, np.ones(3))
    _, second = trainer.train_batch(state, *batch, np.ones(3))
    assert abs(first[0] - second[0]) > 1e-3
