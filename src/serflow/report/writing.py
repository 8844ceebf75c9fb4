"""Write all files of a report."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from threadpoolctl import threadpool_limits

from serflow.evaluation.metrics import PER_SEED_COLUMNS
from serflow.report.audit import build_audit_items
from serflow.report.cards import add_card_scores, get_bundle_path
from serflow.report.context import ReportContext
from serflow.report.exports import collect_predictions, collect_scores
from serflow.report.files import SavedItem, save_item
from serflow.report.labels import Labels, join_words
from serflow.report.methods import format_methods, list_citations
from serflow.report.sections import SYNTHETIC_CORPUS, Section, write_section
from serflow.report.verdicts import build_verdict_item
from serflow.storage.atomic import write_text
from serflow.storage.tables import write_csv

_worker_tasks: list[Callable[[], Any]] = []  # set in worker processes only


def write_report(context: ReportContext, output_directory: Path, process_count: int) -> None:
    """Write report.html, predictions.csv, scores.csv, references.bib, tables/, figures/, models/.

    Parameters
    ----------
    context
        The records and the config.
    output_directory
        An empty directory.
    process_count
        The maximum number of parts that are rendered concurrently.
    """
    for name in ("tables", "figures", "models"):
        (output_directory / name).mkdir(parents=True, exist_ok=True)
    tasks: list[Callable[[], Any]] = [partial(_write_predictions, context, output_directory)]
    tasks += [partial(write_section, context, name, output_directory) for name in context.parts]
    with threadpool_limits(1):
        sections: list[Section] = _run_tasks(tasks, min(process_count, len(context.parts)))[1:]

    labels = Labels(context)
    scores = [section.scores for section in sections if len(section.scores)]
    scores = scores or [pd.DataFrame(columns=PER_SEED_COLUMNS)]
    write_csv(output_directory / "scores.csv", collect_scores(scores, labels))
    summary = pd.concat(section.unbiased_summary for section in sections)
    for run, bundle in context.final_models.items():
        add_card_scores(bundle, run, summary, labels).save(output_directory / get_bundle_path(run))
    _write_page(context, sections, labels, output_directory)


def _write_predictions(context: ReportContext, output_directory: Path) -> None:
    write_csv(output_directory / "predictions.csv", collect_predictions(context))


def _write_page(
    context: ReportContext, sections: list[Section], labels: Labels, output_directory: Path
) -> None:
    verdicts: SavedItem | None = None
    if rows := [verdict for section in sections for verdict in section.verdicts]:
        verdicts = save_item(build_verdict_item(rows), ["verdicts"], output_directory)
    audit_items = build_audit_items(context, labels)
    bibtex = "\n".join(f"{entry}\n" for entry in list_citations(context))
    write_text(output_directory / "references.bib", bibtex)
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    html = environment.get_template("page.html").render(
        title=context.title,
        notes=_list_notes(context),
        verdicts=verdicts,
        sections=sections,
        audit_items=[save_item(item, [item.name], output_directory) for item in audit_items],
        methods=format_methods(context, labels),
        bibtex=bibtex,
    )
    write_text(output_directory / "report.html", html)


def _list_notes(context: ReportContext) -> list[str]:
    fits = context.records.fits
    notes = sorted({statistics.alteration for statistics in fits.data} - {""})
    if SYNTHETIC_CORPUS in {*fits.corpus}:
        notes.append("The synthetic corpus is generated. Its scores do not apply to real speech.")
    if context.missing_corpora:
        notes.append(f"Missing corpora, which are omitted: {join_words(context.missing_corpora)}.")
    return notes


def _run_tasks(tasks: list[Callable[[], Any]], process_count: int) -> list[Any]:
    """Forked workers inherit the tasks, so the records are not pickled."""
    if process_count <= 1:
        return [task() for task in tasks]
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(process_count, fork, _worker_tasks.extend, (tasks,)) as pool:
        return list(pool.map(_run_worker_task, range(len(tasks))))


def _run_worker_task(index: int) -> Any:
    return _worker_tasks[index]()
