import numpy as np
import plain
import pytest
from helpers import extend_model
from network_helpers import build_network, build_trainer, train_beside_oracle

SHAPE = 6, 5  # shorter than the last dilation


def fuse_kernel(layer):
    kernel, bias = layer.get_weights()
    return np.column_stack([kernel.reshape(-1, len(bias)).T, bias])


def pair_variables(oracle, network):
    """Yield each of our variables with the plain network's value for it."""
    yield network.head, fuse_kernel(oracle.get_layer("head"))
    yield network.fusion, oracle.get_layer("fusion").get_weights()[0][..., None]
    for name, stack in zip(("forward", "backward"), network.stacks, strict=True):
        yield stack.entry, fuse_kernel(oracle.get_layer(name))
        for i, j in np.ndindex(len(stack.blocks), 2):
            part, norm = stack.blocks[i][j], oracle.get_layer(f"norm_{name}_{i}_{j}")
            yield part.kernel, fuse_kernel(oracle.get_layer(f"{name}_{i}_{j}"))
            variables = part.gamma, part.beta, part.mean, part.variance
            yield from zip(variables, np.array(norm.get_weights())[..., None], strict=True)


def test_updates_and_batch_statistics_equal_the_plain_network():
    training = {"batch_size": 12, "epsilon": 1e-3, "learning_rate": 0.02}
    network = {"channels": 4, "blocks": 4, "dropout": 0}
    model = extend_model("timnet", network=network, training=training)
    trainer, oracle = build_trainer(model, SHAPE, 3), plain.compile_network(model, SHAPE, 3)
    oracle.get_layer("fusion").kernel.assign(np.linspace(0.5, 2, 4)[:, None])
    assert trainer.network.count_params() == oracle.count_params()
    for variable, value in pair_variables(oracle, trainer.network):
        variable.assign(value)
    train_beside_oracle(trainer, oracle, (12, 12, 12))
    for variable, value in pair_variables(oracle, trainer.network):
        np.testing.assert_allclose(variable, value, atol=1e-4)


def test_dropout_removes_a_channel_of_a_clip_in_all_frames():
    network = build_network(extend_model("timnet", network={"dropout": 0.5}), SHAPE, 3)
    part = network.stacks[0].blocks[0][0]
    part.beta.assign(np.full(part.beta.shape, 100.0))  # so that ReLU zeroes nothing
    x = np.random.default_rng(0).normal(size=(39, 6 * 20)).astype("float32")
    output = part(x, np.full((120, 1), 1 / 120, "float32"), clip_count=20, training=True)
    is_dropped = np.reshape(output, (39, 6, 20)) == 0
    assert (is_dropped == is_dropped[:, :1]).all()
    assert is_dropped.mean() == pytest.approx(0.5, abs=0.06)
