"""Regenerate the results in the README and the docs from results/reference/.

A generated block is between `<!-- KIND: ARGUMENT -->` and `<!-- end -->`. `BLOCK_FUNCTIONS` has
the kinds. The report `figures` uses the same functions, so the two cannot disagree.
"""

import re
import shutil
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path

import pandas as pd

from serflow.config.loading import load_config
from serflow.errors import format_unknown_name
from serflow.pipeline.plan import Plan
from serflow.pipeline.report_inputs import load_reference_context
from serflow.registry import REPORT_ITEMS
from serflow.report.context import ReportContext
from serflow.report.files import format_caption
from serflow.report.items.base import ReportItem
from serflow.report.labels import Labels, join_words
from serflow.report.markup import escape_markdown, format_markdown
from serflow.report.panels import save_figure
from serflow.report.ranking import format_scores, pivot_by_corpus
from serflow.report.results import ExperimentResults
from serflow.report.style import use_style
from serflow.report.tables import Cell, Table, build_table, format_estimates, format_numbers
from serflow.report.verdicts import build_verdict_item, judge_claims
from serflow.storage.records import BEST_ON_TEST, FIT_COLUMNS
from serflow.storage.specs import list_runs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs/results.md", ROOT / "README.md"]
IMAGES = [("gmtcnet_scores", "published"), ("cross_corpus", "transfer")]
LATE_EPOCH_COUNT = 50


@cache
def load_context() -> ReportContext:
    with chdir(ROOT):
        return load_reference_context(Plan(load_config()))


@cache
def load_results(part: str) -> ExperimentResults:
    return ExperimentResults(load_context(), part)


def build_item(part: str, kind: str, directory_name: str, name: str = "") -> ReportItem:
    """Return the report item `name`, by default the first, that `kind` yields for `part`."""
    items = REPORT_ITEMS.load(kind)().build_items(load_results(part))
    return next(x for x in items if x.directory_name == directory_name and name in ("", x.name))


def format_block(table: Table, caption: str) -> str:
    return f"{format_markdown(table)}\n{escape_markdown(format_caption(caption, table))}\n"


def format_report_table(argument: str) -> str:
    """The argument is "PART KIND", or "PART KIND NAME"."""
    part, kind, *name = argument.split()
    with use_style():
        item = build_item(part, kind, "tables", *name)
    assert isinstance(item.content, Table)
    return format_block(item.content, item.caption)


def format_overview(part: str) -> str:
    """A small table for a first-time reader: the leading metric without intervals."""
    results = load_results(part)
    rows = results.unbiased_summary
    means = rows.groupby("model")[results.metric].transform("mean")
    rows = rows.loc[means.sort_values(ascending=False, kind="stable").index]
    cells = format_scores(rows.drop(columns=f"{results.metric}_sd"), results.metric, results.labels)
    cells = [Cell(cell.text, is_bold=cell.is_bold) for cell in cells]
    table = pivot_by_corpus(rows, rows, cells, results.labels)
    return format_block(table, f"{results.metric_label} in percent.")


def format_verdicts(_: str) -> str:
    verdicts = [row for part in load_context().parts for row in judge_claims(load_results(part))]
    item = build_verdict_item(verdicts)
    assert isinstance(item.content, Table)
    return format_block(item.content, item.caption)


def format_records(_: str) -> str:
    """Which runs the reference has, and which backend and device made them."""
    context, rows = load_context(), []
    for name, part in context.parts.items():
        fits = load_results(name).fits
        counts = (fits.backend + " on " + fits.device).value_counts().sort_index()
        rows.append(
            {
                "Experiment": name,
                "Runs": f"{(fits.fold == 0).sum()} of {len([*list_runs(part)])}",
                "Fits": ", ".join(f"{count} with {device}" for device, count in counts.items()),
            }
        )
    table = pd.DataFrame(rows)
    precisions = join_words(sorted({*context.records.fits.precision}))
    caption = f"Experiments share fits; there are {len(context.records.fits)}, in {precisions}."
    return format_block(build_table(table, {}, table.to_dict("list")), caption)


def format_shared_copies(_: str) -> str:
    context = load_context()
    labels, audits = Labels(context), context.audits[context.audits.shared_copies > 0]
    if not len(audits):
        return "No test clip has a copy in its training partition.\n"
    fractions = (audits.shared_copies / audits.test_clips).groupby(audits.corpus).max()
    corpora = (f"up to {value:.0%} of {labels.corpus[name]}'s" for name, value in fractions.items())
    protocols = join_words(f"`{name}`" for name in sorted({*audits.protocol}))
    return f"Under {protocols}, {join_words(corpora)} test clips have a near copy in training.\n"


def format_inflation(model: str) -> str:
    """WAR as the paper measures it, and without each of its two advantages."""
    rows = pd.concat(load_results(name).summary for name in ("gmtcnet_scores", "unseen_speakers"))
    war = rows[rows.model == model].set_index(["protocol", "selection", "corpus"]).war.sort_index()
    best, last = war["random10", BEST_ON_TEST], war["random10", "last"]
    unseen = war["speakers", "last"]
    columns = {
        "Random 10-fold‡, epoch best on test": best,
        "Random 10-fold‡, last epoch": last,
        "Unseen speakers, last epoch": unseen,
        "From selecting the epoch": best - last,
        "From sharing speakers": last - unseen,
    }
    table = pd.DataFrame(columns).dropna().reset_index()
    keys = Labels(load_context()).format_keys(table, "corpus")
    values = {heading: format_numbers(table[heading]) for heading in columns}
    return format_block(build_table(table, keys, values), "WAR in percent, averaged over seeds.")


def format_late_epochs(protocol: str) -> str:
    """How the WAR over all folds of one run varies between epochs."""
    results = load_results("gmtcnet_scores")
    predictions = results.predictions[results.predictions.protocol == protocol]
    curves = results.curves.merge(predictions.groupby(FIT_COLUMNS).size().reset_index(name="clips"))
    curves["correct"] = curves.test_accuracy * curves.clips
    totals = curves.groupby(["corpus", "seed", "epoch"])[["correct", "clips"]].sum()
    late = (100 * totals.correct / totals.clips).groupby(["corpus", "seed"]).tail(LATE_EPOCH_COUNT)
    runs = late.groupby(["corpus", "seed"]).agg(
        last="last", mean="mean", mean_sd="std", lowest="min", highest="max"
    )
    rows = runs.groupby("corpus").mean().reset_index().assign(protocol=protocol)
    values = {
        x.capitalize(): format_estimates(rows, x) for x in ("last", "mean", "lowest", "highest")
    }
    table = build_table(rows, results.labels.format_keys(rows, "corpus", "protocol"), values)
    caption = (
        f"WAR in percent over a run's last {LATE_EPOCH_COUNT} epochs, averaged over seeds. ± is "
        "the standard deviation over epochs."
    )
    return format_block(table, caption)


BLOCK_FUNCTIONS = {
    "table": format_report_table,
    "overview": format_overview,
    "verdicts": format_verdicts,
    "records": format_records,
    "shared_copies": format_shared_copies,
    "inflation": format_inflation,
    "late_epochs": format_late_epochs,
}


def update_page(path: Path) -> str:
    """Return the page's text with every block regenerated."""

    def replace_block(match: re.Match[str]) -> str:
        if match[2] not in BLOCK_FUNCTIONS:
            raise ValueError(f"{path}: {format_unknown_name('block', match[2], BLOCK_FUNCTIONS)}")
        return match[1] + BLOCK_FUNCTIONS[match[2]](match[3])

    pattern = r"(?s)(<!-- (\w+): ([^\n]*) -->\n).*?(?=<!-- end -->)"
    return re.sub(pattern, replace_block, path.read_text(encoding="utf-8"))


def update_images() -> None:
    with tempfile.TemporaryDirectory() as directory, use_style():
        for part, kind in IMAGES:
            save_figure(build_item(part, kind, "figures").content, Path(directory, kind))
            shutil.copyfile(Path(directory, f"{kind}.png"), ROOT / f"docs/images/{part}_{kind}.png")


if __name__ == "__main__":
    update_images()
    for page in PAGES:
        page.write_text(update_page(page), encoding="utf-8")
