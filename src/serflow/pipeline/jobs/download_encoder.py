"""Load an encoder on the login node, so that compute nodes find it in the hub's cache."""

from serflow.pipeline.job_specs import EncoderTask
from serflow.pipeline.jobs.context import JobContext
from serflow.registry import FEATURE_EXTRACTORS


def run(task: EncoderTask, job: JobContext) -> None:
    FEATURE_EXTRACTORS.create_component(task.spec.settings).load_resources()
