"""Decide from digests alone whether a stored artifact is current."""

import json
import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from serflow.corpora.index import format_index
from serflow.errors import UserError
from serflow.package_data import CONFIG_DIRECTORY, PACKAGE_DIRECTORY
from serflow.pipeline import layout
from serflow.pipeline.folds import format_folds
from serflow.pipeline.plan import Plan
from serflow.storage.bundles import read_bundle_metadata
from serflow.storage.digests import compute_digest, compute_file_digest
from serflow.storage.provenance import (
    FILE_NAME,
    FIT_FILE_NAMES,
    ConditionProvenance,
    DamagedRecordError,
    FitProvenance,
    InterpretationProvenance,
    Provenance,
)
from serflow.storage.specs import Fit, Run, list_corpora

logger = logging.getLogger(__name__)

FIGURES = "figures"  # the report of the reference
ProvenanceT = TypeVar("ProvenanceT", bound=Provenance)


def is_index_current(plan: Plan, corpus: str) -> bool:
    return _file_equals_text(
        layout.get_index_path(corpus), lambda: format_index(plan.load_corpus(corpus).index)
    )


def are_folds_current(plan: Plan, corpus: str, protocol: str, seed: int) -> bool:
    index = plan.load_corpus(corpus).index
    path = layout.get_folds_path(corpus, protocol, seed)
    return _file_equals_text(
        path, lambda: format_folds(index, plan.split_corpus(corpus, protocol, seed))
    )


def is_fit_current(plan: Plan, fit: Fit) -> bool:
    provenance = read_provenance(FitProvenance, layout.get_fit_directory(fit))
    if not provenance or not provenance.matches_spec(plan.build_fit_spec(fit)):
        return False
    if provenance.format == 1 and not _is_format_1_fit_current(plan, fit):
        return False
    return not fit.run.is_transfer or _has_same_model(provenance, fit)


def is_interpretation_current(plan: Plan, run: Run) -> bool:
    provenance = read_provenance(InterpretationProvenance, layout.get_interpretation_directory(run))
    if not provenance or not provenance.matches_spec(plan.build_interpretation_spec(run)):
        return False
    return _has_same_model(provenance, Fit(run, 0))


def is_condition_test_current(plan: Plan, fit: Fit, condition: str) -> bool:
    provenance = read_provenance(
        ConditionProvenance, layout.get_condition_directory(fit, condition)
    )
    if not provenance or not provenance.matches_spec(plan.build_condition_spec(fit, condition)):
        return False
    return _has_same_model(provenance, fit)


def is_report_current(plan: Plan, name: str) -> bool:
    """The records that the report reads must be current."""
    directory = layout.get_experiment_directory(name)
    settings = read_report_settings(directory)
    return settings.get("digest") == compute_report_digest(plan, name) and all(
        (directory / file_name).exists()
        and (not digest or digest == compute_file_digest(directory / file_name))
        for file_name, digest in settings["files"].items()
    )


def read_report_settings(directory: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((directory / "settings.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def compute_report_digest(plan: Plan, name: str) -> str:
    """Return the digest of a report's config, corpora and records, and of serflow's source."""
    config = plan.config
    names = config.reproduce if name == FIGURES else [name]
    parts = {key: part for other in names for key, part in config.list_parts(other).items()}
    inputs: list[Any] = [_compute_package_digest(), config.developed_on, config.affect.to_dict()]
    inputs += [[key, config.experiments[key].to_dict()] for key in [*names, *parts]]
    for part in parts.values():
        sections: list[tuple[dict[str, Any], list[str]]] = [
            (config.corpora, part.corpora),
            (config.models, part.models),
            (config.protocols, part.protocols),
            (config.conditions, part.test_conditions),
        ]
        inputs += [
            entries[key].display_name
            for entries, keys in sections
            for key in keys
            if key in entries
        ]
    if name == FIGURES:
        paths = sorted(
            path for path in layout.find_reference_directory().rglob("*") if path.is_file()
        )
        return compute_digest([*inputs, *map(compute_file_digest, paths)])
    for corpus in map(plan.load_corpus, list_corpora(plan.list_runs(name))):
        inputs += [format_index(corpus.index), corpus.excluded.to_numpy().tolist()]
    directories = [
        *map(layout.get_fit_directory, plan.list_fits(name)),
        *map(layout.get_interpretation_directory, plan.list_interpreted_runs(name)),
        *(layout.get_condition_directory(*test) for test in plan.list_condition_tests(name)),
    ]
    return compute_digest(
        [*inputs, *(compute_file_digest(path / FILE_NAME) for path in directories)]
    )


def read_provenance(provenance_type: type[ProvenanceT], directory: Path) -> ProvenanceT | None:
    """Return None if the record is absent or damaged."""
    try:
        return provenance_type.read_directory(directory)
    except FileNotFoundError:
        return None
    except DamagedRecordError as error:
        logger.warning("%s; it will be rebuilt", error)
        return None


def compute_model_record_digest(fit: Fit) -> str:
    """Return the digest of the provenance of the model that `fit` trains or tests."""
    directory = layout.get_fit_directory(Fit(fit.run.training_run, fit.fold))
    return compute_file_digest(directory / FILE_NAME)


def _has_same_model(provenance: Provenance, fit: Fit) -> bool:
    """A record that was derived from a model is stale once that model has been retrained."""
    model_directory = layout.get_fit_directory(Fit(fit.run.training_run, fit.fold))
    if not (model_provenance := read_provenance(FitProvenance, model_directory)):
        return False
    if provenance.format == 1:
        return model_provenance.format == 1
    return provenance.derived_from == compute_model_record_digest(fit)


def _is_format_1_fit_current(plan: Plan, fit: Fit) -> bool:
    """Format 1 lists neither its files nor the sample rates, but its bundle and index have them."""
    directory, index = layout.get_fit_directory(fit), plan.load_corpus(fit.run.corpus).index
    if not all((directory / name).exists() for name in FIT_FILE_NAMES[:2]):
        return False
    stored = plan.read_stored_index(fit.run.corpus)
    if (
        stored is not None
        and stored.audio.equals(index.audio)
        and (stored.rate != index.rate).any()
    ):
        return False
    try:
        return fit.run.is_transfer or read_bundle_metadata(directory / "model.npz").rate in {
            *index.rate
        }
    except (OSError, UserError) as error:
        logger.warning("%s; it will be rebuilt", error)
        return False


def _file_equals_text(path: Path, format_text: Callable[[], str]) -> bool:
    return path.exists() and path.read_bytes() == format_text().encode()


@cache
def _compute_package_digest() -> str:
    patterns = (
        (PACKAGE_DIRECTORY, "**/*.py"),
        (PACKAGE_DIRECTORY, "**/*.html"),
        (CONFIG_DIRECTORY, "*.csv"),
    )
    paths = [path for directory, pattern in patterns for path in sorted(directory.glob(pattern))]
    return compute_digest([version("serflow"), *map(compute_file_digest, paths)])
