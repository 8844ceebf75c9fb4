"""results/reference/: the records of the committed reproduction, small enough for git."""

import logging
import shutil
from typing import NamedTuple

from serflow.errors import UserError
from serflow.pipeline import freshness, layout
from serflow.pipeline.plan import Plan
from serflow.storage.atomic import write_atomically
from serflow.storage.provenance import FILE_NAME, InterpretationProvenance
from serflow.storage.records import Records, read_reference_provenances
from serflow.storage.specs import Fit, Run
from serflow.storage.tables import write_csv

logger = logging.getLogger(__name__)


class MissingRecords(NamedTuple):
    fits: list[Fit]
    interpreted_runs: list[Run]


def find_missing_records(plan: Plan) -> MissingRecords:
    """Return what the experiments under `reproduce` need and the reference does not have."""
    directory, names = layout.find_reference_directory(), plan.config.reproduce
    expected_fits = dict.fromkeys(fit for name in names for fit in plan.list_fits(name))
    pairs, stored_fits = {fit.run[:2] for fit in expected_fits}, set()
    for provenance in read_reference_provenances(directory):
        run = provenance.fit.run
        # A cross-corpus record can be checked only if its training corpus is available.
        is_checkable = run[:2] in pairs and plan.loader.is_available(run.training_run.corpus)
        if is_checkable and not provenance.matches_spec(plan.build_fit_spec(provenance.fit)):
            raise UserError(
                f"{directory} has {run.model} on {run.corpus} with other settings or audio, and "
                "the two must not mix. Restore them, or give the model a new name."
            )
        stored_fits.add(provenance.fit)
    runs = dict.fromkeys(run for name in names for run in plan.list_interpreted_runs(name))
    return MissingRecords(
        [fit for fit in expected_fits if fit not in stored_fits],
        [run for run in runs if not _has_interpretation(plan, run)],
    )


def merge_finished_fits(plan: Plan) -> None:
    """Add every finished fit and interpretation that the reference does not have."""
    directory, missing = layout.REFERENCE_DIRECTORY, find_missing_records(plan)
    if not directory.exists() and layout.find_reference_directory().exists():
        shutil.copytree(layout.find_reference_directory(), directory)
    if finished := [fit for fit in missing.fits if freshness.is_fit_current(plan, fit)]:
        _add_records(plan, Records.read_directories(map(layout.get_fit_directory, finished)))
    for run in missing.interpreted_runs:
        if freshness.is_interpretation_current(plan, run):
            paths = layout.get_interpretation_directory(run).glob("[!.]*")
            for path in sorted(paths, key=lambda path: path.name == FILE_NAME):
                target = layout.get_interpretation_directory(run, directory) / path.name
                with write_atomically(target) as partial_path:
                    shutil.copyfile(path, partial_path)
    remaining_count = len(missing.fits) - len(finished)
    logger.warning("%s: added %d fits; %d are missing", directory, len(finished), remaining_count)


def _has_interpretation(plan: Plan, run: Run) -> bool:
    directory = layout.get_interpretation_directory(run, layout.find_reference_directory())
    provenance = freshness.read_provenance(InterpretationProvenance, directory)
    return bool(provenance and provenance.matches_spec(plan.build_interpretation_spec(run)))


def _add_records(plan: Plan, new_records: Records) -> None:
    from serflow.evaluation.metrics import compute_scores

    directory = layout.REFERENCE_DIRECTORY
    if alteration := max(statistics.alteration for statistics in new_records.fits.data):
        raise UserError(f"{alteration} The reference takes only the original.")
    stored = [Records.read_reference(directory)] if read_reference_provenances(directory) else []
    records = Records.concat_records([*stored, new_records])
    if len(predictions := records.select_complete_runs().predictions):
        corpora = {name: plan.load_corpus(name) for name in new_records.fits.corpus.unique()}
        write_csv(directory / "scores.csv", compute_scores(predictions, plan.config, corpora))
    records.write_reference(directory)
