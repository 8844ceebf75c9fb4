"""Train a group of fits of one model on one corpus. Each fit is recorded when it finishes."""

from collections import defaultdict
from contextlib import ExitStack
from functools import partial

from serflow.config.model import SearchOptionsConfig
from serflow.config.trials import list_trials
from serflow.errors import UserError, raise_if_problems
from serflow.pipeline import layout
from serflow.pipeline.devices import initialize_device
from serflow.pipeline.fit_locks import FitLock
from serflow.pipeline.job_specs import FitGroupTask
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.jobs.fit_tasks import PendingFit, build_dataset
from serflow.pipeline.jobs.fit_tracking import GroupTracker
from serflow.pipeline.jobs.inputs import JobInputs, check_user_code
from serflow.pipeline.jobs.outputs import write_fit_record
from serflow.storage.provenance import FILE_NAME, FitProvenance
from serflow.storage.specs import TrialSpec
from serflow.training.fitting import Device, fit_models
from serflow.training.search import PROBE_OPTIONS, Trial, search_settings
from serflow.training.timing import Stopwatch


def run(task: FitGroupTask, job: JobContext) -> None:
    first_spec = task.runs[0].spec
    check_user_code(first_spec)
    inputs, fits = JobInputs(task, first_spec), []
    for entry in task.runs:
        folds = inputs.read_partitions(entry.spec, entry.folds_digest)
        splitter = task.splitters[entry.spec.folds.protocol]
        specs = (entry.spec.model_copy(update={"fold": fold}) for fold in entry.folds)
        fits += [PendingFit(spec, folds, splitter, FitLock(spec)) for spec in specs]
    with ExitStack() as stack:
        for fit in sorted(fits, key=lambda fit: fit.lock.directory):  # one order prevents deadlock
            fit.lock.acquire_lock(stack)
        if not (pending := [fit for fit in fits if not _is_finished(fit, job, task.is_forced)]):
            return
        device = Device(thread_count=job.thread_count)
        if first_spec.model.network_training:
            device = initialize_device(task.compute, job.thread_count)
        # A fit that killed an earlier attempt must not block the others.
        pending.sort(key=lambda fit: fit.lock.has_started)
        _train_fits(pending, inputs, device, tracker := GroupTracker(job, pending, len(fits)))
    raise_if_problems(f"{first_spec.name} on {task.corpus}", tracker.errors)


def _is_finished(fit: PendingFit, job: JobContext, is_forced: bool) -> bool:
    """An earlier attempt or another run may have finished the fit since this job was planned."""
    directory = layout.get_fit_directory(fit.spec.fit)
    try:
        provenance = FitProvenance.read_directory(directory)
    except (OSError, UserError):
        return False
    if is_forced and (directory / FILE_NAME).stat().st_mtime <= job.path.stat().st_mtime:
        return False
    if is_finished := provenance.key == fit.spec.compute_digest():
        fit.lock.remove_directory()
    return is_finished


def _train_fits(
    fits: list[PendingFit], inputs: JobInputs, device: Device, tracker: GroupTracker
) -> None:
    spec, stopwatch = fits[0].spec, Stopwatch()
    candidates = list_trials(spec.model) or [({}, spec.model)]
    trials = spec.trials or [
        TrialSpec(settings=settings, model=model, features=spec.features)
        for settings, model in candidates
    ]
    searched = (
        _search_settings(fits, trials, inputs, device, tracker) if trials[0].settings else fits
    )
    search_seconds, search_cpu_seconds = (total / len(fits) for total in stopwatch.read_lap())
    fits_by_trial = defaultdict(list)
    for fit in searched:
        fits_by_trial[fit.search.chosen if fit.search else 0].append(fit)
    for index, group in fits_by_trial.items():
        trial, dataset = trials[index], build_dataset(inputs, trials[index])
        tasks = [
            fit.build_task(inputs.corpus, trial.model.selection, device.backend) for fit in group
        ]
        for task, outcome in fit_models(
            trial.model, dataset, tasks, device, tracker.report_training
        ):
            fit = tracker.fits_by_name[task.name]
            if isinstance(outcome, Exception):
                tracker.report_failure(fit, outcome)
                continue
            check_user_code(fit.spec)
            outcome.seconds += search_seconds
            outcome.cpu_seconds += search_cpu_seconds
            changes = {"model": trial.model, "features": trial.features, "trials": []}
            arguments = fit.spec.model_copy(update=changes), inputs, task, outcome, device
            write_fit_record(fit.spec, *arguments, folds=len(fit.folds), search=fit.search)
            tracker.report_success(fit)


def _search_settings(
    fits: list[PendingFit],
    trials: list[TrialSpec],
    inputs: JobInputs,
    device: Device,
    tracker: GroupTracker,
) -> list[PendingFit]:
    """Set each fit's `search`, and return the fits whose search succeeded."""
    model = fits[0].spec.model
    defaults = SearchOptionsConfig.model_validate({} if model.search else PROBE_OPTIONS)
    options = model.search_options or defaults
    candidates = [
        Trial(trial.settings, trial.model, build_dataset(inputs, trial)) for trial in trials
    ]
    tasks = [fit.build_search_task(inputs.corpus, device.backend) for fit in fits]
    for fit in fits:
        fit.lock.mark_started()
    inner_fit_count = len(trials) * (1 if tasks[0].validation else options.fold_count)
    report_progress = partial(tracker.report_search, inner_fit_count)
    results = search_settings(candidates, tasks, options, device, report_progress)
    for fit, result in zip(fits, results, strict=True):
        if isinstance(result, Exception):
            tracker.report_failure(fit, result)
        else:
            fit.search = result
    return [fit for fit in fits if fit.search]
