"""Choose a model's settings inside an outer fold. A search is never given the test clips."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from serflow.config.model import ModelConfig, SearchOptionsConfig
from serflow.models.base import ClassicalEstimator
from serflow.registry import ESTIMATORS
from serflow.storage.atomic import write_atomically
from serflow.storage.provenance import SearchResult, TrialResult
from serflow.training.fitting import Dataset, Device, fit_models
from serflow.training.monitor import Monitor, compute_cross_entropies
from serflow.training.progress import DivergenceError
from serflow.training.task import FitTask, Partition, compute_input_statistics

# The search of an estimator's own grid, such as a logistic regression's list of `c`.
PROBE_OPTIONS = {"fold_count": 5, "metric": "loss"}


class Trial(NamedTuple):
    settings: dict[str, Any]
    model: ModelConfig
    dataset: Dataset


@dataclass
class SearchTask:
    """The training data of one outer fold.

    Attributes
    ----------
    groups
        For each row of `train`, the group that inner folds keep together.
    validation
        The protocol's own validation partition, which replaces the inner folds.
    checkpoint_directory
        For the checkpoints and predictions of the trials.
    """

    name: str
    seed: list[int]
    train: Partition
    groups: np.ndarray
    validation: Partition | None = None
    checkpoint_directory: Path | None = None


def search_settings(
    trials: list[Trial],
    tasks: list[SearchTask],
    options: SearchOptionsConfig,
    device: Device,
    report_progress: Callable[[float], None] = lambda _: None,
) -> list[SearchResult | Exception]:
    """Score every trial on the inner folds of every task, and return each task's choice.

    The fits of one trial form one group. A trial whose training diverges is not chosen.
    `report_progress` gets the completed fraction.
    """
    inner_folds = [list(build_inner_folds(task, options.fold_count)) for task in tasks]
    probabilities: dict[tuple[int, int], list[Any]] = defaultdict(list)
    for trial_indices in _group_trials_by_input(trials):
        first = trials[trial_indices[0]]
        is_classical = isinstance(
            ESTIMATORS.create_component(first.model.network), ClassicalEstimator
        )
        # A classical estimator reduces its input once per outer fold; networks train in stacks.
        batches = [[index] for index in range(len(tasks))] if is_classical else [range(len(tasks))]
        for task_indices in batches:
            dataset = _reduce_dataset(first, tasks[task_indices[0]]) if is_classical else None
            for trial_index in trial_indices:
                trial = trials[trial_index]
                if dataset:
                    model = trial.model.model_copy(update={"standardize": False})
                    trial = trial._replace(model=model, dataset=dataset)
                folds = {index: (tasks[index], inner_folds[index]) for index in task_indices}
                for task_index, result in _run_trial(trial, trial_index, folds, device):
                    probabilities[task_index, trial_index].append(result)
                report_progress(len(probabilities) / (len(trials) * len(tasks)))
    return [
        _choose_trial(
            trials,
            task,
            inner_folds[index],
            [probabilities[index, trial_index] for trial_index in range(len(trials))],
            options.metric,
        )
        for index, task in enumerate(tasks)
    ]


def build_inner_folds(task: SearchTask, fold_count: int) -> Iterator[tuple[Partition, Partition]]:
    """Yield (train, validation). A fold that would not train on every class is skipped."""
    from sklearn.model_selection import GroupKFold

    if task.validation:
        yield task.train, task.validation
        return
    fold_count = min(fold_count, len({*task.groups}))
    splits = GroupKFold(fold_count).split(task.groups, groups=task.groups) if fold_count > 1 else ()
    for train_indices, validation_indices in splits:
        if {*task.train.labels[train_indices]} == {*task.train.labels}:
            yield (
                task.train.select_clips(train_indices),
                task.train.select_clips(validation_indices),
            )


def _group_trials_by_input(trials: list[Trial]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, trial in enumerate(trials):
        groups[id(trial.dataset.features), trial.model.standardize].append(index)
    return list(groups.values())


def _reduce_dataset(trial: Trial, task: SearchTask) -> Dataset:
    """Return standardized and reduced features, which are zero outside the task's rows."""
    features, estimator = trial.dataset.features, ESTIMATORS.create_component(trial.model.network)
    assert isinstance(estimator, ClassicalEstimator)
    mean, scale, _ = compute_input_statistics(features, task.train, trial.model.standardize, False)
    rows = np.concatenate([part.rows for part in (task.train, task.validation) if part])
    vectors = estimator.reduce_vectors(((features[rows] - mean) / scale).reshape(len(rows), -1))
    reduced = np.zeros((len(features), 1, vectors.shape[1]), vectors.dtype)
    reduced[rows, 0] = vectors
    return trial.dataset._replace(features=reduced)


def _run_trial(
    trial: Trial,
    trial_index: int,
    folds: dict[int, tuple[SearchTask, list[tuple[Partition, Partition]]]],
    device: Device,
) -> Iterator[tuple[int, np.ndarray | Exception]]:
    """Yield for each inner fold, in order, its task's index and its validation probabilities."""
    fits: list[tuple[int, FitTask]] = []
    for task_index, (task, inner_folds) in folds.items():
        for fold, (train, validation) in enumerate(inner_folds):
            name, directory = f"trial{trial_index}_fold{fold}", task.checkpoint_directory
            fit = FitTask(f"{task.name}/{name}", [*task.seed, 0, fold + 1], train)
            fit = replace(fit, monitor=Monitor(*validation), outer_train=task.train)
            fit.validation = validation if trial.model.selection == "validation" else None
            fit.checkpoint_path = directory / f"{name}.npz" if directory else None
            fits.append((task_index, fit))
    results: dict[str, Any] = {
        fit.name: np.load(path)
        for _, fit in fits
        if fit.checkpoint_path and (path := fit.checkpoint_path.with_suffix(".npy")).exists()
    }
    if pending := [fit for _, fit in fits if fit.name not in results]:
        for fit, outcome in fit_models(trial.model, trial.dataset, pending, device):
            assert fit.monitor
            is_failed = isinstance(outcome, Exception)
            results[fit.name] = outcome if is_failed else fit.monitor.selected_probabilities
            if fit.checkpoint_path and not is_failed:
                with write_atomically(fit.checkpoint_path.with_suffix(".npy")) as partial_path:
                    np.save(partial_path, results[fit.name])
                fit.checkpoint_path.unlink(missing_ok=True)
    yield from ((task_index, results[fit.name]) for task_index, fit in fits)


def _choose_trial(
    trials: list[Trial],
    task: SearchTask,
    inner_folds: list[tuple[Partition, Partition]],
    results: list[list[np.ndarray | Exception]],
    metric: str,
) -> SearchResult | Exception:
    """Choose the first of the best trials; without an inner fold, the first trial."""
    scores: list[float | None] = [None] * len(trials)
    errors = [result for parts in results for result in parts if isinstance(result, Exception)]
    if fatal_errors := [error for error in errors if not isinstance(error, DivergenceError)]:
        return fatal_errors[0]
    for index, (trial, parts) in enumerate(zip(trials, results, strict=True)):
        if parts and all(isinstance(part, np.ndarray) for part in parts):
            labels = np.concatenate([validation.labels for _, validation in inner_folds])
            is_balanced = ESTIMATORS.create_component(trial.model.network).balances_classes(
                trial.model.training
            )
            class_weights = 1 / np.bincount(task.train.labels) if is_balanced else None
            scores[index] = _compute_score(np.concatenate(parts), labels, metric, class_weights)  # type: ignore[arg-type]
    sign = 1 if metric == "loss" else -1
    ranking = [(sign * score, index) for index, score in enumerate(scores) if score is not None]
    if errors and not ranking:
        return errors[0]
    return SearchResult(
        metric=metric,
        trials=[
            TrialResult(settings=trial.settings, score=score)
            for trial, score in zip(trials, scores, strict=True)
        ],
        chosen=min(ranking)[1] if ranking else 0,
    )


def _compute_score(
    probabilities: np.ndarray, labels: np.ndarray, metric: str, class_weights: np.ndarray | None
) -> float:
    if metric == "loss":
        weights = None if class_weights is None else class_weights[labels]
        return float(np.average(compute_cross_entropies(probabilities, labels), weights=weights))
    weights = 1 / np.bincount(labels)[labels] if metric == "uar" else None
    return 100 * float(np.average(probabilities.argmax(axis=1) == labels, weights=weights))
