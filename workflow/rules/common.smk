import sys
from pathlib import Path

from serflow.config.base import NAME_PATTERN
from serflow.pipeline.layout import LOG_DIRECTORY
from serflow.pipeline.workflow import WorkflowContext, read_job_header

context = WorkflowContext(config, workflow)
JOB_COMMAND = [sys.executable, "-P", "-m", "serflow.pipeline.jobs"]


wildcard_constraints:
    invocation=NAME_PATTERN,
    job=NAME_PATTERN,


def get_job_path(rule_name, suffix):
    """A job's file is a param, since Snakemake caches directory listings while they are written."""
    return f"{LOG_DIRECTORY}/{{invocation}}/{rule_name}/{{job}}.{suffix}"


def get_job_header(rule_name, wildcards):
    return read_job_header(Path(get_job_path(rule_name, "jsonl").format(**wildcards)))


def get_dependencies(rule_name):
    return lambda wildcards: [*map(str, get_job_header(rule_name, wildcards).dependencies)]


def get_resource(rule_name, name):
    return lambda wildcards: getattr(get_job_header(rule_name, wildcards).resources, name)


def get_growing_resource(rule_name, name):
    """A retry gets a multiple of the first attempt's request."""
    return lambda wildcards, attempt: attempt * get_resource(rule_name, name)(wildcards)
