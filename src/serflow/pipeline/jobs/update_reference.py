"""Add the finished fits to the reference."""

from serflow.config.schema import Config
from serflow.pipeline.job_specs import ReferenceTask
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.plan import Plan
from serflow.pipeline.reference import merge_finished_fits


def run(task: ReferenceTask, job: JobContext) -> None:
    merge_finished_fits(Plan(Config.model_validate(task.config), job.thread_count))
