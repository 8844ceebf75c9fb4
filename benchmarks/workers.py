"""Timings that need a process of their own. Each prints one number of seconds."""

import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np

CLASS_COUNT = 7


def generate_clips(model, frame_count, clip_count):
    shape = (int(frame_count), 39) if model.features != "mfez" else (1, 128)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(clip_count, *shape)).astype("float32")
    return features, rng.integers(CLASS_COUNT, size=clip_count)


def time_calls(function, call_count):
    """Return the median, without the first call, which compiles."""
    durations = []
    for _ in range(int(call_count)):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations[1:])


def load_model(name):
    from serflow.config.loading import load_config

    return load_config().models[name]


def time_plain_step(name, frame_count, step_count):
    """The median step of `fit` on all cores: no tracing, and no pause between epochs."""
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import keras
    import plain

    model, starts, durations = load_model(name), [], []
    x, y = generate_clips(model, frame_count, int(step_count) * model.training.batch_size)
    timer = keras.callbacks.LambdaCallback(
        on_train_batch_begin=lambda *_, **__: starts.append(time.perf_counter()),
        on_train_batch_end=lambda *_, **__: durations.append(time.perf_counter() - starts[-1]),
    )
    network = plain.compile_network(model, x.shape[1:], CLASS_COUNT)
    network.fit(x, y, model.training.batch_size, callbacks=[timer], verbose=0)
    return statistics.median(durations[1:])


def time_plain_fold(fold_count, epoch_count):
    """The mean time of one of EMO-DB's ten folds with `fit` on a GPU, without imports."""
    os.environ["KERAS_BACKEND"] = "jax"
    import plain

    model, start = load_model("gmtcnet"), time.perf_counter()
    x, y = generate_clips(model, 188, 535)
    for _ in range(int(fold_count)):
        network = plain.compile_network(model, x.shape[1:], CLASS_COUNT)
        test = x[481:], y[481:]  # for the curve, which serflow records too
        network.fit(x[:481], y[:481], 64, int(epoch_count), verbose=0, validation_data=test)
    return (time.perf_counter() - start) / int(fold_count)


def time_step(name, frame_count, step_count, thread_count):
    from serflow.config.loading import load_config
    from serflow.pipeline.devices import initialize_device
    from serflow.registry import ESTIMATORS

    initialize_device(load_config({"compute": {"gpu": False}}).compute, int(thread_count))
    from serflow.training.trainer import Trainer

    model = load_model(name)
    x, y = generate_clips(model, frame_count, model.training.batch_size)
    estimator = ESTIMATORS.create_component(model.network)
    trainer = Trainer(estimator, model.training, x.shape[1:], CLASS_COUNT, int(thread_count))
    states = [trainer.create_state(0)]

    def train_batch():
        states[0], _ = trainer.train_batch(states[0], x, y, np.ones(CLASS_COUNT))

    return time_calls(train_batch, step_count)


def time_released_step(name, frame_count, step_count, thread_count):
    """`time_step` with the API of version 0.1, in that version's environment."""
    from serflow import config
    from serflow.training import device

    defaults = config.load({"compute": {"gpu": False}})
    device.start(defaults.compute, int(thread_count))
    from serflow.training import learner

    model = defaults.models[name]
    x, y = generate_clips(model, frame_count, model.training.batch_size)
    network = learner.build_network(model.network, x.shape[1:], CLASS_COUNT, seed=0)
    trainer = learner.Learner(network, model.training, int(thread_count))
    return time_calls(lambda: trainer.step(x, y), step_count)


def time_librosa_loop(source):
    import librosa

    from serflow.audio import find_audio_files, read_audio

    start = time.perf_counter()
    for path in find_audio_files(Path(source)):
        samples, sample_rate = read_audio(path)
        samples = librosa.resample(samples, orig_sr=sample_rate, target_sr=22_050)
        librosa.feature.mfcc(y=librosa.util.pad_center(samples[:96_000], size=96_000), n_mfcc=39)
    return time.perf_counter() - start


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
