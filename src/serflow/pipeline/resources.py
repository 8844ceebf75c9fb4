"""Estimate what jobs need, and group fits. Estimates are high, since they become requests."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from serflow.config.trials import list_trials
from serflow.models.base import NetworkEstimator
from serflow.pipeline.devices import JOBS_PER_GPU
from serflow.pipeline.job_specs import Resources
from serflow.pipeline.plan import FeatureFile, Plan
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS

MAX_THREAD_COUNT = 8  # a batch has eight micro-batches
MAX_GROUP_SIZE = 200
_BASE_MEGABYTES, _GPU_BASE_MEGABYTES = 2000, 8000
_START_MINUTES, _GPU_START_MINUTES = 2, 5
# Per multiplication of a forward pass, and per step: about twice a Zen 3 core and 8 times an H100.
_CPU_SECONDS = 1.5e-10, 8e-3
_GPU_SECONDS = 2e-12, 5e-4
# A shorter job spends too much on starting or queueing, and a longer one leaves cores idle.
_LOCAL_GROUP_SECONDS, _CLUSTER_GROUP_SECONDS = (15.0, 3600.0), (600.0, 3600.0)
_MAX_JOBS_PER_CORE = 50

Item = TypeVar("Item")


class Capacity(NamedTuple):
    """Where jobs run.

    `slot_count` is the number of cores, or on a cluster the number of simultaneous jobs.
    """

    slot_count: int = 1
    is_cluster: bool = False
    local_gpu_count: int = 0


class FitEstimate(NamedTuple):
    seconds: float
    megabytes: int
    uses_gpu: bool


def estimate_fit(plan: Plan, corpus: str, model_name: str, has_gpu: bool) -> FitEstimate:
    """Estimate one fit of the model on the corpus, with its search."""
    model = plan.config.models[model_name]
    clip_count, estimator = (
        len(plan.load_corpus(corpus).index),
        ESTIMATORS.create_component(model.network),
    )
    files = plan.list_feature_files(corpus, model_name, corpus)
    shapes = {name: _estimate_shape(file) for name, file in files.items()}
    uses_gpu = has_gpu and isinstance(estimator, NetworkEstimator)
    multiplication_seconds, step_seconds = _GPU_SECONDS if uses_gpu else _CPU_SECONDS
    trials = [trial for _, trial in list_trials(model)]
    durations, sizes = [], []
    for candidate in trials or [model]:
        parts = [shapes[name] for name in candidate.feature_names]
        shape = parts[0][0], sum(width for _, width in parts)
        cost = ESTIMATORS.create_component(candidate.network).estimate_cost(
            clip_count, shape, candidate.training
        )
        training = candidate.network_training
        step_count = (
            training.epochs * math.ceil(clip_count / training.batch_size) if training else 1
        )
        durations.append(
            cost.multiplication_count * multiplication_seconds + step_count * step_seconds
        )
        sizes.append(0 if uses_gpu else cost.memory_bytes)
    inner_fold_count = model.search_options.fold_count if model.search_options else 5
    seconds = max(durations) + (inner_fold_count * sum(durations) if trials else 0)
    feature_bytes = 2 * 4 * clip_count * sum(map(math.prod, shapes.values()))
    base = _GPU_BASE_MEGABYTES if uses_gpu else _BASE_MEGABYTES
    return FitEstimate(seconds, base + math.ceil((feature_bytes + max(sizes)) / 1e6), uses_gpu)


def request_fit_resources(
    plan: Plan, estimate: FitEstimate, fit_count: int, total_fit_count: int, capacity: Capacity
) -> Resources:
    """`total_fit_count` includes the finished fits, so that a resumed run keeps its threads."""
    compute = plan.config.compute
    if compute.threads != "auto":
        thread_count = compute.threads
    elif capacity.is_cluster:
        thread_count = 4 if estimate.uses_gpu else 1  # on a GPU, the threads compile
    elif estimate.uses_gpu:
        thread_count = capacity.slot_count // (JOBS_PER_GPU * max(capacity.local_gpu_count, 1))
    else:
        thread_count = min(capacity.slot_count // total_fit_count, MAX_THREAD_COUNT)
    start_minutes = _GPU_START_MINUTES if estimate.uses_gpu else _START_MINUTES
    return Resources(
        threads=max(1, thread_count),
        mem_mb=estimate.megabytes,
        runtime=start_minutes + math.ceil(fit_count * estimate.seconds / 60),
        gpu=1 if estimate.uses_gpu and compute.gpu is True else None,
    )


def request_feature_resources(plan: Plan, files: list[FeatureFile], thread_count: int) -> Resources:
    durations = plan.load_corpus(files[0].corpus).source_index.duration
    extractors = [FEATURE_EXTRACTORS.create_component(file.spec.settings) for file in files]
    seconds = sum(durations.sum() / extractor.real_time_factor for extractor in extractors)
    clip_seconds = max(durations.max(), *(file.spec.clip_seconds or 0 for file in files))
    megabytes = max(
        extractor.model_megabytes + thread_count * clip_seconds * extractor.bytes_per_second / 1e6
        for extractor in extractors
    )
    uses_gpu = plan.config.compute.gpu is True and any(e.uses_gpu for e in extractors)
    return Resources(
        threads=thread_count,
        mem_mb=_BASE_MEGABYTES + math.ceil(megabytes),
        runtime=2 * _START_MINUTES + math.ceil(seconds / 60),
        gpu=1 if uses_gpu else None,
    )


def request_test_resources(plan: Plan, corpus: str, model: str, pass_count: float) -> Resources:
    """For a job that predicts the corpus `pass_count` times on a CPU."""
    estimate = estimate_fit(plan, corpus, model, has_gpu=False)
    training = plan.config.models[model].network_training
    seconds = pass_count * estimate.seconds / (training.epochs if training else 1)
    return Resources(mem_mb=2 * estimate.megabytes, runtime=10 + math.ceil(seconds / 60))


def choose_group_counts(
    fit_counts: list[int], estimates: list[FitEstimate], max_size: int | str, capacity: Capacity
) -> list[int]:
    """Return the number of jobs for each set of fits that share a model and a corpus."""
    if isinstance(max_size, int):
        return [math.ceil(count / max_size) for count in fit_counts]
    durations = [count * e.seconds for count, e in zip(fit_counts, estimates, strict=True)]
    shortest, longest = _CLUSTER_GROUP_SECONDS if capacity.is_cluster else _LOCAL_GROUP_SECONDS
    if not capacity.is_cluster:  # there is no time limit, and only the last job leaves cores idle
        longest = max(longest, sum(durations) / capacity.slot_count / _MAX_JOBS_PER_CORE)
    group_counts = []
    for fit_count, estimate, duration in zip(fit_counts, estimates, durations, strict=True):
        is_local_gpu = estimate.uses_gpu and not capacity.is_cluster
        slot_count = max(capacity.local_gpu_count, 1) if is_local_gpu else capacity.slot_count
        target = (sum(durations) + (len(durations) - 1) * shortest) / slot_count
        if len(durations) > 1 and not is_local_gpu:
            # Sets of unequal length balance only if each core gets several jobs.
            target = max(target / 3, min(target, 8 * shortest))
        target = min(max(target, shortest), longest)
        count = max(math.ceil(round(duration / target, 6)), math.ceil(fit_count / MAX_GROUP_SIZE))
        if count > slot_count:
            count = slot_count * math.ceil(count / slot_count)
        group_counts.append(min(count, fit_count))
    return group_counts


def split_evenly(items: Sequence[Item], part_count: int) -> list[Sequence[Item]]:
    ends = [len(items) * part // part_count for part in range(part_count + 1)]
    return [items[start:end] for start, end in pairwise(ends)]


def _estimate_shape(file: FeatureFile) -> tuple[int, int]:
    return FEATURE_EXTRACTORS.create_component(file.spec.settings).estimate_shape(
        file.spec.clip_seconds
    )
