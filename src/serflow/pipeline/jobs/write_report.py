"""Write a report into a staging directory, and replace the previous one only on success."""

import json
import shutil
from pathlib import Path
from typing import Any

from serflow.config.schema import Config
from serflow.pipeline import freshness, layout
from serflow.pipeline.calibration import calibrate_final_model
from serflow.pipeline.job_specs import ReportTask
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.plan import Plan
from serflow.pipeline.report_inputs import load_experiment_context, load_reference_context
from serflow.report.context import ReportContext
from serflow.report.writing import write_report
from serflow.storage.atomic import write_text
from serflow.storage.digests import compute_file_digest
from serflow.storage.tables import write_csv

# An edit of these makes the report stale. Users may edit the tables and figures.
_VERIFIED_FILE_NAMES = "scores.csv", "predictions.csv"


def run(task: ReportTask, job: JobContext) -> None:
    plan = Plan(Config.model_validate(task.config), job.thread_count)
    is_reference = task.name == freshness.FIGURES
    context = (
        load_reference_context(plan) if is_reference else load_experiment_context(plan, task.name)
    )
    for final_run, bundle in context.final_models.items():
        context.final_models[final_run] = calibrate_final_model(context, final_run, bundle)
    settings = _describe_settings(context) | {
        "digest": freshness.compute_report_digest(plan, task.name)
    }
    staging_directory = job.path.with_suffix(".staging")
    shutil.rmtree(staging_directory, ignore_errors=True)
    try:
        write_report(context, staging_directory, job.thread_count)
        if not is_reference:  # the reference has its own curves.csv.gz
            write_csv(staging_directory / "curves.csv", context.records.curves)
        publish_report(staging_directory, layout.get_experiment_directory(task.name), settings)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def publish_report(staging_directory: Path, directory: Path, settings: dict[str, Any]) -> None:
    """Move the new files, and remove only those that the previous report wrote."""
    paths = sorted(path for path in staging_directory.rglob("*") if path.is_file())
    files = {
        str(path.relative_to(staging_directory)): compute_file_digest(path)
        if path.name in _VERIFIED_FILE_NAMES
        else ""
        for path in paths
    }
    previous_files = freshness.read_report_settings(directory).get("files", {})
    # Without a digest, an interrupted move is repeated by the next run.
    write_text(directory / "settings.json", json.dumps({"files": previous_files | files}))
    for name in previous_files.keys() - files:
        if (directory / name).resolve().is_relative_to(directory.resolve()):
            (directory / name).unlink(missing_ok=True)
    for subdirectory in (path for path in staging_directory.rglob("*") if path.is_dir()):
        (directory / subdirectory.relative_to(staging_directory)).mkdir(parents=True, exist_ok=True)
    for name in files:
        shutil.move(staging_directory / name, directory / name)
    write_text(
        directory / "settings.json", json.dumps(settings | {"files": files}, indent=2) + "\n"
    )


def _describe_settings(context: ReportContext) -> dict[str, Any]:
    fits = context.records.fits.drop_duplicates(["corpus", "model"])
    experiment = {
        "name": context.name,
        "title": context.title,
        "parts": [[name, part.to_dict()] for name, part in context.parts.items()],
        "missing": context.missing_corpora,
        "developed_on": context.config.developed_on,
        "affect": context.config.affect.to_dict(),
    }
    specs = {f"{spec.folds.corpus}/{spec.name}": spec.to_dict() for spec in fits.settings}
    keys = "name", "model", "features"
    models = {name: {key: spec[key] for key in keys} for name, spec in specs.items()}
    return {"experiment": experiment, "models": models}
