"""From the name of a target to the artifacts that it needs."""

import logging
from collections.abc import Collection
from pathlib import Path

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.errors import UserError, format_unknown_name
from serflow.pipeline import layout, reference
from serflow.pipeline.freshness import FIGURES
from serflow.pipeline.job_specs import ReferenceTask, Resources
from serflow.pipeline.plan import Plan
from serflow.pipeline.scheduler import Request, Scheduler
from serflow.storage.provenance import FILE_NAME, FIT_FILE_NAMES
from serflow.storage.specs import Fit, Run

logger = logging.getLogger(__name__)

DEFAULT_TARGET = "demo"
REFERENCE_TARGETS = "reference", "reproduce"
_FILE_NAMES = {
    "fit": [FILE_NAME, *FIT_FILE_NAMES],
    "transfer": [FILE_NAME, "predictions.csv", "curve.csv"],
    "condition": [FILE_NAME, "predictions.csv"],
}


def schedule_target(scheduler: Scheduler, target: str) -> list[Path]:
    """Create the jobs for an experiment's name or a path under results/; return their markers."""
    plan = scheduler.plan
    kind, fields = layout.parse_result_path(target) or ("", {})
    name = fields["experiment"] if kind == "experiment" else target
    markers = scheduler.schedule_request(build_request(plan, name), name)
    if name in REFERENCE_TARGETS:
        task = ReferenceTask(config=plan.config.to_dict())
        return [scheduler.write_job(name, task, markers, Resources())]
    return markers if "/" in name else scheduler.schedule_report(name, markers)


def build_request(plan: Plan, target: str) -> Request:
    if "/" in target:
        return _build_file_request(plan, target)
    _require_name("target", target, [*plan.config.experiments, FIGURES, *REFERENCE_TARGETS])
    if target == FIGURES:
        return Request()
    for name in plan.config.reproduce if target in REFERENCE_TARGETS else [target]:
        for corpus in plan.list_missing_corpora(name):
            logger.warning("left out: %s", plan.loader.format_missing_corpus_message(corpus))
    if target in REFERENCE_TARGETS:
        missing = reference.find_missing_records(plan)  # rejects records of other settings
        return Request(*missing) if target == "reproduce" else Request()
    _check_group_columns(plan, target)
    fits, runs = plan.list_fits(target), plan.list_interpreted_runs(target)
    return Request(fits, runs, plan.list_condition_tests(target))


def _check_group_columns(plan: Plan, experiment: str) -> None:
    missing_corpora = plan.list_missing_corpora(experiment)
    for name, part in plan.config.list_parts(experiment).items():
        corpora = [
            plan.load_corpus(c) for c in part.corpora if part.group_by and c not in missing_corpora
        ]
        columns = dict.fromkeys(column for corpus in corpora for column in corpus.index)
        for column in part.group_by if corpora else ():
            if column not in columns:
                message = format_unknown_name("column", column, columns)
                raise UserError(f"config: experiments.{name}.group_by: {message}")


def _build_file_request(plan: Plan, path: str) -> Request:
    if not (parsed := layout.parse_result_path(path)):
        examples = ", ".join(layout.TEMPLATES.values())
        raise UserError(f"{path}: expected a path in one of {examples}")
    (kind, fields), config = parsed, plan.config
    if kind == "experiment":
        return build_request(plan, fields["experiment"])
    if kind in _FILE_NAMES:
        _require_name("file", Path(path).name, _FILE_NAMES[kind])
    transfers = [TRANSFER_PREFIX + name for name in config.corpora]
    valid_names: dict[str, Collection[str]] = {
        "corpus": config.corpora,
        "source": config.corpora,
        "features": config.features,
        "model": config.models,
        "condition": config.conditions,
        "protocol": {"transfer": transfers, "condition": [*config.protocols, *transfers]}.get(
            kind, config.protocols
        ),
    }
    for key in fields.keys() & valid_names:
        _require_name(key, fields[key], valid_names[key])
    corpus = fields["corpus"]
    if "features" in fields:
        file = plan.get_feature_file(corpus, fields["features"], fields.get("source", corpus))
        return Request(feature_files=[file._replace(path=Path(path))])
    if "model" not in fields:
        splits = [(corpus, fields["protocol"], int(fields["seed"]))] if kind == "folds" else []
        for split in splits:
            plan.summarize_folds(*split)
        return Request(corpora=[corpus], splits=splits)
    run = Run(corpus, fields["model"], fields["protocol"], int(fields["seed"]))
    if (fit := Fit(run, int(fields.get("fold", 0)))) not in (fits := plan.list_folds(run)):
        raise UserError(f"{path}: expected a fold below {len(fits)}, found {fit.fold}")
    if kind == "condition":
        return Request(condition_tests=[(fit, fields["condition"])])
    return Request(interpreted_runs=[run]) if kind == "interpretation" else Request([fit])


def _require_name(kind: str, name: str, valid_names: Collection[str]) -> None:
    if name not in valid_names:
        raise UserError(format_unknown_name(kind, name, valid_names))
