"""Plan and run jobs in the test's own process, which saves starting Snakemake and Keras."""

import contextlib
import os
from collections import Counter
from importlib import import_module
from unittest import mock

from serflow.config.loading import load_config
from serflow.pipeline.job_specs import TASK_TYPES, JobHeader
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.plan import Plan
from serflow.pipeline.resources import Capacity
from serflow.pipeline.scheduler import Scheduler
from serflow.pipeline.targets import schedule_target
from serflow.storage import read_csv


def plan_jobs(directory, overrides, target="mine", capacity=None):
    """Return the absolute paths of the target's job files, in an order in which they can run."""
    with contextlib.chdir(directory):
        scheduler = Scheduler(Plan(load_config(overrides)), capacity or Capacity())
        schedule_target(scheduler, target)
        paths = scheduler.directory.resolve().glob("*/*.jsonl")
        return sorted(paths, key=lambda path: int(path.suffixes[-2][1:]))


def count_planned_work(*arguments):
    """Return the number of jobs of each rule; for `fit`, the number of fits."""
    counts = Counter()
    for path in plan_jobs(*arguments):
        counts[path.parent.name] += JobHeader.read_file(path).fit_count or 1
    return dict(counts)


def run_job(directory, path):
    rule = path.parent.name
    task = TASK_TYPES[rule].model_validate_json(path.read_bytes().splitlines()[1])
    with contextlib.chdir(directory), mock.patch.dict(os.environ):
        import_module(f"serflow.pipeline.jobs.{rule}").run(task, JobContext(path, 1))


def run_jobs(directory, overrides, target="mine"):
    directory.mkdir(exist_ok=True)
    for path in plan_jobs(directory, overrides, target):
        run_job(directory, path)


def read_report_table(directory, name, experiment="mine"):
    return read_csv(directory / f"results/experiments/{experiment}/{name}.csv")
