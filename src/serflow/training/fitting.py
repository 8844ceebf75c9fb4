"""Train a group of fits of one model on one corpus, loading and compiling once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from serflow.config.model import ModelConfig
from serflow.features.base import FeatureExtractor
from serflow.models.base import ClassicalEstimator, NetworkEstimator
from serflow.registry import ESTIMATORS
from serflow.training.augmentation import Augmenter
from serflow.training.loop import ProgressCallback, train_alone
from serflow.training.progress import FitProgress
from serflow.training.task import FitResult, FitTask, InputStatistics, compute_input_statistics
from serflow.training.timing import Stopwatch

MAX_STACK_SIZE = 32  # larger stacks are no faster per fit, and finish later

Outcomes = Iterator[tuple[FitTask, FitResult | Exception]]


@dataclass(frozen=True)
class Device:
    """Where networks train.

    Attributes
    ----------
    name
        "CPU", or the GPU's model.
    stack_memory_bytes
        The memory that stacked fits may use. With 0, fits train one at a time.
    """

    backend: str = "scikit-learn"
    name: str = "CPU"
    thread_count: int = 1
    precision: str = "float32"
    xla_flags: str = ""
    stack_memory_bytes: int = 0


class Dataset(NamedTuple):
    features: np.ndarray
    """Of shape (clips, frames, coefficients). Tasks name their rows."""
    extractor: FeatureExtractor[Any]
    class_count: int
    corpus_codes: np.ndarray | None = None
    """In a pool, the index of each clip's corpus."""


def fit_models(
    model: ModelConfig,
    dataset: Dataset,
    tasks: list[FitTask],
    device: Device,
    report_progress: ProgressCallback = lambda _: None,
) -> Outcomes:
    """Yield each task with its result or its exception. A failure does not stop the others."""
    estimator = ESTIMATORS.create_component(model.network)
    if isinstance(estimator, NetworkEstimator):
        yield from _fit_networks(estimator, model, dataset, tasks, device, report_progress)
    elif isinstance(estimator, ClassicalEstimator):
        yield from _fit_classical_models(estimator, model, dataset, tasks, device)


def _compute_statistics(model: ModelConfig, dataset: Dataset, task: FitTask) -> InputStatistics:
    balance_classes = ESTIMATORS.create_component(model.network).balances_classes(model.training)
    partition = task.outer_train or task.train
    return compute_input_statistics(dataset.features, partition, model.standardize, balance_classes)


def _fit_classical_models(
    estimator: ClassicalEstimator[Any],
    model: ModelConfig,
    dataset: Dataset,
    tasks: list[FitTask],
    device: Device,
) -> Outcomes:
    import sklearn.base  # noqa: F401 (the thread limit reaches only loaded libraries)

    with threadpool_limits(device.thread_count):
        for task in tasks:
            try:
                result = _fit_classical_model(estimator, model, dataset, task)
            except Exception as error:
                yield task, error
            else:
                yield task, result


def _fit_classical_model(
    estimator: ClassicalEstimator[Any], model: ModelConfig, dataset: Dataset, task: FitTask
) -> FitResult:
    mean, scale, class_weights = statistics = _compute_statistics(model, dataset, task)
    rows, labels = task.train
    vectors = ((dataset.features[rows] - mean) / scale).reshape(len(rows), -1)
    arguments = [vectors, labels, class_weights[labels], np.array(task.integer_seed)]
    stopwatch = Stopwatch()
    inputs = vectors, labels, class_weights[labels], task.integer_seed
    codes = dataset.corpus_codes
    predictor = (
        estimator.fit(*inputs) if codes is None else estimator.fit_pool(*inputs, codes[rows])
    )
    times = stopwatch.read_lap()
    if task.monitor:
        held_out = (dataset.features[task.monitor.rows] - mean) / scale
        task.monitor.observe_epoch(predictor.predict(held_out), is_selected=True)
    result = FitResult(
        predictor.weights or arguments, statistics, predictor.parameter_count, *times
    )
    result.calibrated_on = predictor.calibrated_on
    return result


def _fit_networks(
    estimator: NetworkEstimator[Any],
    model: ModelConfig,
    dataset: Dataset,
    tasks: list[FitTask],
    device: Device,
    report_progress: ProgressCallback,
) -> Outcomes:
    from serflow.training.trainer import Trainer

    config, features = model.network_training, dataset.features
    assert config
    cpu_thread_count = device.thread_count if device.name == "CPU" else None
    trainer = Trainer(estimator, config, features.shape[1:], dataset.class_count, cpu_thread_count)
    augmenter = Augmenter(config, dataset.extractor, features.shape[1:])
    fits = [FitProgress(task, config, _compute_statistics(model, dataset, task)) for task in tasks]
    fit_bytes = estimator.estimate_cost(len(features), features.shape[1:], config).memory_bytes
    capacity = int((device.stack_memory_bytes - features.nbytes) // fit_bytes)
    if estimator.is_built_in and capacity > 0:
        from serflow.training.stack import StackTrainer

        stack_count = math.ceil(len(fits) / min(capacity, MAX_STACK_SIZE))
        stack_size = math.ceil(len(fits) / stack_count)
        stack_trainer = StackTrainer(trainer, augmenter, features, fits, stack_size)
        for start in range(0, len(fits), stack_size):
            outcomes = stack_trainer.train(fits[start : start + stack_size], report_progress)
            yield from ((fit.task, outcome) for fit, outcome in outcomes)
        return
    for fit in fits:
        try:
            result = train_alone(trainer, augmenter, features, fit, report_progress)
        except Exception as error:
            yield fit.task, error
        else:
            yield fit.task, result
