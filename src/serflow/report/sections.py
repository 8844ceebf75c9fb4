"""One experiment's section of a report."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from serflow.registry import REPORT_ITEMS
from serflow.report.cards import get_bundle_path
from serflow.report.context import ReportContext
from serflow.report.files import SavedItem, save_item
from serflow.report.labels import join_words
from serflow.report.results import ExperimentResults
from serflow.report.style import use_style
from serflow.report.verdicts import judge_claims
from serflow.storage.specs import list_runs

SYNTHETIC_CORPUS = "synthetic"


@dataclass
class Section:
    """A section's saved items, and its contribution to the files of the whole report."""

    name: str
    title: str
    notes: list[str]
    items: list[SavedItem] = field(default_factory=list)
    verdicts: list[dict[str, str]] = field(default_factory=list)
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    unbiased_summary: pd.DataFrame = field(default_factory=pd.DataFrame)


def write_section(context: ReportContext, name: str, output_directory: Path) -> Section:
    """Build and save the items of the part `name`."""
    results = ExperimentResults(context, name)
    experiment = results.experiment
    section = Section(name, experiment.title or name, _list_notes(results))
    if not len(results.fits):
        return section
    prefix, aliases = f"{name}_" if name != context.name else "", _select_aliases(context, name)
    with use_style():
        for kind in _list_item_kinds(results):
            for item in REPORT_ITEMS.load(kind)().build_items(results):
                caption, names = item.caption, [prefix + item.name]
                if SYNTHETIC_CORPUS in experiment.corpora:
                    caption = f"Synthetic speech. {caption}"
                if counterpart := experiment.counterparts.get(kind):
                    caption += f" Counterpart: {counterpart}."
                if alias := aliases.get(f"{item.directory_name}/{item.name}"):
                    names.insert(0, alias)
                is_main = item.is_main or bool(alias and item.directory_name == "figures")
                item = replace(item, caption=caption, is_main=is_main)
                section.items.append(save_item(item, names, output_directory))
    if results.has_predictions:
        section.verdicts, section.scores = judge_claims(results), results.scores
        if context.final_models:
            section.unbiased_summary = results.unbiased_summary
    return section


def _list_item_kinds(results: ExperimentResults) -> list[str]:
    builders = {kind: REPORT_ITEMS.load(kind) for kind in REPORT_ITEMS.kinds}
    automatic = [kind for kind, builder in builders.items() if builder.is_automatic]
    kinds = list(dict.fromkeys([*results.experiment.show, *automatic]))
    if results.has_predictions:
        return kinds
    kinds = list(dict.fromkeys([*kinds, "curves", "cost"]))
    return [kind for kind in kinds if not builders[kind].requires_predictions]


def _select_aliases(context: ReportContext, name: str) -> dict[str, str]:
    """Parts can inherit the same alias through `extends`. The first part keeps it."""
    earlier_parts = list(context.parts.values())[: list(context.parts).index(name)]
    taken = {alias for part in earlier_parts for alias in part.aliases.values()} | {""}
    return {key: alias for key, alias in context.parts[name].aliases.items() if alias not in taken}


def _list_notes(results: ExperimentResults) -> list[str]:
    labels, fits, notes = results.labels, results.fits, []
    planned_count, run_count = len([*list_runs(results.experiment)]), (fits.fold == 0).sum()
    if run_count < planned_count:
        notes.append(
            f"This section has {run_count} of its {planned_count} runs "
            "(corpus × model × protocol × seed)."
        )
    for run in list_runs(results.experiment):
        if run in results.context.final_models:
            model, corpus = labels.model[run.model], labels.corpus[run.corpus]
            notes.append(f"The final {model} of {corpus} is {get_bundle_path(run)}.")
    for model, names in fits.groupby("model", sort=False).corpus:
        if corpora := [labels.corpus[c] for c in names.unique() if labels.is_developed(c, model)]:
            notes.append(
                f"The settings of {labels.model[model]} were developed on {join_words(corpora)}, "
                "so its scores there are probably too high."
            )
    return notes
