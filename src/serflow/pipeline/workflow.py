"""The interface between the rules and the scheduler.

Snakemake reveals the targets only after it has read the Snakefile, so each target's input
function plans it. A cluster job reads the Snakefile again, and needs only its own job file.
"""

import atexit
import gc
import logging
import os
import shutil
import weakref
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from serflow.config.files import read_config_files
from serflow.config.inheritance import merge_values
from serflow.config.loading import load_config
from serflow.config.references import RULE_NAMES
from serflow.console import configure_logging, exit_on_error
from serflow.errors import UserError
from serflow.pipeline import layout
from serflow.pipeline.devices import list_gpu_ids
from serflow.pipeline.job_specs import JobHeader
from serflow.pipeline.launcher import END_MESSAGE, START_MESSAGE
from serflow.pipeline.plan import Plan
from serflow.pipeline.resources import Capacity
from serflow.pipeline.scheduler import Scheduler
from serflow.pipeline.targets import FIGURES, REFERENCE_TARGETS, schedule_target
from serflow.storage.atomic import remove_partial_files

logger = logging.getLogger(__name__)

read_job_header = cache(JobHeader.read_file)


class WorkflowContext:
    """One invocation of Snakemake. `overrides` and `workflow` are the Snakefile's globals."""

    def __init__(self, overrides: dict[str, Any], workflow: Any) -> None:
        configure_logging()
        gc.set_threshold(100_000)  # or Python rescans the growing plan again and again
        self._workflow, self._markers = workflow, dict[str, list[str]]()
        with exit_on_error():
            if workflow.modifier.is_main_snakefile():
                # Snakemake accepts ambiguous YAML, and lets an empty heading erase an earlier file.
                overrides = merge_values(
                    read_config_files(workflow.overwrite_configfiles), overrides
                )
            self.config = load_config(overrides)

    def get_target_inputs(self, name: str) -> list[str]:
        """Return the markers of a target's jobs; if there are none, its current report."""
        return self._schedule_target(name) or [
            f"{layout.get_experiment_directory(name)}/report.html"
        ]

    def get_file_inputs(self, path: str) -> list[str]:
        """Return the markers of the jobs that a file under results/ needs."""
        with exit_on_error():
            if Path(path).parent == layout.get_experiment_directory(""):
                raise UserError(f"{path}: expected a file in it, or the target {Path(path).name}")
        if markers := self._schedule_target(path):
            # Snakemake would skip them, because it ignores missing inputs of an existing file.
            self._workflow.dag.forcefiles.add(path)
        return markers

    def start_jobs(self) -> None:
        for directory in (layout.RESULTS, self.config.data_dir / "downloads"):
            remove_partial_files(directory)
        logger.info("%s%s", START_MESSAGE, self._scheduler.directory.resolve())

    def finish_jobs(self) -> None:
        logger.info(END_MESSAGE)
        for name in self._markers:
            if "/" not in name and name not in REFERENCE_TARGETS:
                path = (layout.get_experiment_directory(name) / "report.html").resolve()
                atexit.register(print, path)  # after Snakemake's own last lines

    def log_failures(self) -> None:
        """Name the cause and the log of every job that started and did not finish."""
        for log_path in sorted(self._scheduler.directory.glob("*/*.log")):
            if not log_path.with_suffix(".done").exists():
                error_path = log_path.with_suffix(".error")
                cause = error_path.read_text() if error_path.exists() else "a job was killed"
                logger.error("%s\n  log: %s", cause.replace("\n", "\n  "), log_path)

    def _schedule_target(self, target: str) -> list[str]:
        kind, fields = layout.parse_result_path(target) or ("", {})
        name = fields["experiment"] if kind == "experiment" else target
        if name not in self._markers:
            with exit_on_error():
                self._markers[name] = [*map(str, schedule_target(self._scheduler, name))]
        return self._markers[name]

    def _resolve_forced_name(self, name: str) -> str:
        """Return the path or the rule that a name stands for. A module's rules have a prefix."""
        if "/" in name:
            return os.path.relpath(name)
        suffixes = [
            other for other in (*self.config.experiments, *RULE_NAMES) if name.endswith(other)
        ]
        name = max(suffixes, key=len, default=name)
        is_report = name in (*self.config.experiments, FIGURES)
        return str(layout.get_experiment_directory(name)) if is_report else name

    @cached_property
    def _scheduler(self) -> Scheduler:
        workflow, settings = self._workflow, self._workflow.dag_settings
        if workflow.non_local_exec:
            capacity = Capacity(workflow.resource_settings.nodes or 100, is_cluster=True)
        else:
            core_count = workflow.resource_settings.cores or 1
            capacity = Capacity(core_count, local_gpu_count=len(list_gpu_ids()))
        names = [*settings.forcerun, *(settings.targets if settings.forcetargets else ())]
        forced = {self._resolve_forced_name(str(name)) for name in names}
        plan = Plan(self.config, thread_count=min(os.cpu_count() or 1, 4))
        scheduler = Scheduler(plan, capacity, RULE_NAMES if settings.forceall else forced)
        weakref.finalize(self, _remove_unused_jobs, scheduler.directory.resolve())
        return scheduler


def _remove_unused_jobs(directory: Path) -> None:
    """After a dry run, no job has a log."""
    if not any(directory.glob("*/*.log")):
        shutil.rmtree(directory, ignore_errors=True)
        with suppress(OSError):
            directory.parent.rmdir()
            directory.parents[1].rmdir()
