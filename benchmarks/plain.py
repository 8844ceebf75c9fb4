"""The networks from stock Keras layers: the baseline of the benchmarks, and the tests' oracle."""

import keras
from keras import layers


def build_gmtcnet(config, shape, class_count):
    def apply_convolution(x, dilation, name):
        options = {"dilation_rate": dilation, "padding": "causal", "name": name}
        return layers.ReLU()(layers.Conv1D(config.channels, 2, **options)(x))

    def apply_sub_block(x, dilation, name):
        gate = layers.Activation("sigmoid")(apply_convolution(x, dilation, f"b_{name}"))
        return layers.Multiply()([apply_convolution(x, dilation, f"a_{name}"), gate])

    mfcc = keras.Input(shape)
    g = layers.Conv1D(config.channels, 1, name="entry")(mfcc)
    outputs = []
    for i in range(1, config.blocks + 1):
        f = g
        for level in range(1, config.levels + 1):
            dilation = 2 ** (i + level - 2) if config.dilation == "ours" else 2 ** (i - 1)
            names = [f"{i}_{level}_{j}" for j in range(config.sub_blocks)]
            f = layers.Average()([apply_sub_block(f, dilation, name) for name in names])
        outputs.append(f)
        g = layers.Add()([g, f])
    skip = layers.Add()(outputs) if config.scale == "multi" else outputs[-1]
    pooled = layers.GlobalAveragePooling1D()(layers.LeakyReLU(0.05, name="high_level")(skip))
    return keras.Model(mfcc, layers.Dense(class_count, name="head")(pooled))


def build_timnet(config, shape, class_count):
    def apply_stack(x, name):
        x = layers.Conv1D(config.channels, 1, name=name)(x)
        for i in range(config.blocks):
            y = x
            for j in range(2):
                options = {"dilation_rate": 2**i, "padding": "causal", "name": f"{name}_{i}_{j}"}
                y = layers.Conv1D(config.channels, 2, **options)(y)
                y = layers.ReLU()(layers.BatchNormalization(name=f"norm_{name}_{i}_{j}")(y))
                y = layers.SpatialDropout1D(config.dropout)(y)
            x = x * keras.ops.sigmoid(y)
            yield x

    mfcc = keras.Input(shape)
    forward, backward = (
        apply_stack(mfcc, "forward"),
        apply_stack(keras.ops.flip(mfcc, 1), "backward"),
    )
    pairs = zip(forward, backward, strict=True)
    scales = keras.ops.stack([layers.GlobalAveragePooling1D()(f + b) for f, b in pairs], axis=2)
    fused = layers.Flatten()(layers.Dense(1, use_bias=False, name="fusion")(scales))
    return keras.Model(mfcc, layers.Dense(class_count, name="head")(fused))


def build_srestcn(config, shape, class_count):
    values = keras.Input(shape)
    x = layers.Reshape((-1, 1))(values)
    for i, filters in enumerate(config.filters):
        y = layers.Conv1D(filters, 2, dilation_rate=2**i, padding="causal", name=f"conv{i}")(x)
        y = layers.BatchNormalization(momentum=0.9, name=f"norm{i}")(y)
        y = layers.Dropout(config.dropout)(layers.ELU()(y))
        if config.residual:
            y += x if x.shape[-1] == filters else layers.Conv1D(filters, 1, name=f"skip{i}")(x)
        x = y
    if width := config.attention:
        q, k, v = (layers.Dense(width, use_bias=False, name=name)(x) for name in "qkv")
        x = layers.Attention()([q / width**0.5, v, k])
    readout = layers.Flatten() if config.readout == "flatten" else layers.GlobalAveragePooling1D()
    return keras.Model(values, layers.Dense(class_count, name="head")(readout(x)))


def compile_network(model, shape, class_count):
    """Return the plain network of a model in the config, ready for `fit`."""
    network = globals()[f"build_{model.network.kind}"](model.network, shape, class_count)
    config = model.training
    adam = keras.optimizers.Adam(config.learning_rate, config.beta_1, config.beta_2, config.epsilon)

    def compute_smoothed_loss(labels, logits):
        targets = keras.ops.one_hot(keras.ops.cast(labels, "int32"), class_count)
        return keras.losses.categorical_crossentropy(targets, logits, True, config.label_smoothing)

    sparse_loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(adam, compute_smoothed_loss if config.label_smoothing else sparse_loss)
    return network
