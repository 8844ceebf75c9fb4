"""Each model against the baseline, on the same clips."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from serflow.evaluation.comparison import compare_across_units
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import SELECTION_LABELS, Labels
from serflow.report.panels import PanelGrid
from serflow.report.plotting import compute_offsets, draw_estimates, draw_marks, label_rows
from serflow.report.ranking import pivot_by_corpus
from serflow.report.results import ExperimentResults
from serflow.report.style import assign_styles
from serflow.report.tables import (
    Cell,
    Table,
    build_table,
    format_estimates,
    format_number,
    format_numbers,
    format_p_value,
)
from serflow.storage.records import BEST_ON_TEST


class ComparisonBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        if not results.pairs:
            return
        labels, baseline = results.labels, results.experiment.baseline_model
        rows = compare_across_units(results.scorer, results.pairs, results.metric)
        rows = rows.merge(results.parameter_counts)
        quantity = f"Difference in {results.metric_label} from {labels.model[baseline]}"
        notes = results.format_notes(rows)
        marks = _list_pair_marks(rows, baseline, labels)
        caption = (
            f"{quantity} in points, with paired 95% intervals. p is from a sign-flip test over "
            "the test clips or speakers, with Holm's correction; neither includes the variation "
            f"between seeds. {notes}"
        )
        cells = format_estimates(rows, "difference", marks, is_signed=True, with_sd=False)
        cells = [
            cell._replace(details=(*cell.details, format_p_value(p, "p")))
            for cell, p in zip(cells, rows.p_holm, strict=True)
        ]
        yield ReportItem("comparison", caption, pivot_by_corpus(rows, rows, cells, labels), True)
        if len(means := results.compare_across_seeds(baseline, results.metric)):
            yield ReportItem(
                "comparison_seeds",
                f"{quantity} in points, paired by seed, and its mean over the corpora that have "
                "several seeds. The 95% interval and p are from a t test that allows for unequal "
                "variances and for test clips that seeds share; p has Holm's correction. "
                + results.format_selections(means),
                tabulate_seed_tests(means, baseline, labels),
            )
        caption = f"{quantity}, with paired 95% intervals over the test clips or speakers. {notes}"
        figure = _plot_differences(rows.assign(marks=marks), quantity, labels)
        yield ReportItem("comparison", caption, figure)


def tabulate_seed_tests(rows: pd.DataFrame, baseline: str, labels: Labels) -> Table:
    """Lay out the table of `compare_across_seeds`."""
    keys = labels.format_keys(rows, "model", "protocol", "selection")
    table = build_table(rows, keys, {})
    differences = pd.DataFrame(list(rows.corpora))
    for corpus, values in differences.items():
        marks = _list_pair_marks(rows.assign(corpus=corpus), baseline, labels)
        cells = [
            Cell(format_number(v, is_signed=True) + m) for v, m in zip(values, marks, strict=True)
        ]
        table.columns.append((labels.corpus[str(corpus)], cells))
    table.columns += [
        ("Mean", format_estimates(rows, "mean", is_signed=True)),
        ("Runs", format_numbers(rows.runs, 0)),
        ("p", [Cell(format_p_value(p)) for p in rows.p_holm]),
    ]
    differences = differences.rename(columns=labels.corpus).add_prefix("on ")
    table.data = pd.concat([rows.loc[:, :"selection"], differences, rows.loc[:, "mean":]], axis=1)
    return table


def _list_pair_marks(rows: pd.DataFrame, baseline: str, labels: Labels) -> list[str]:
    both = zip(labels.list_marks(rows), labels.list_marks(rows.assign(model=baseline)), strict=True)
    return ["".join(sorted({*own, *other})) for own, other in both]


def _plot_differences(rows: pd.DataFrame, quantity: str, labels: Labels) -> Figure:
    panels = list(rows.groupby([rows.protocol, rows.selection == BEST_ON_TEST], sort=False))
    titles = [
        labels.protocol[protocol]
        + (f", epoch {SELECTION_LABELS[BEST_ON_TEST]}" if is_biased else "")
        for (protocol, is_biased), _ in panels
    ]
    styles, models = assign_styles(rows.corpus), list(rows.model.unique())
    height = 0.1 + len(models) * (0.2 + 0.05 * len(styles))
    grid = PanelGrid(titles, height, column_count=1 if len(panels) <= 2 else 2)
    offsets = dict(zip(styles, compute_offsets(len(styles), 0.7), strict=True))
    low, high = min(0, rows.difference_low.min()), max(0, rows.difference_high.max())
    for ax, (_, panel) in zip(grid.axes, panels, strict=True):
        ax.axvline(0, color="black", linewidth=0.6)
        for corpus, points in panel.groupby("corpus", sort=False):
            y, label = points.model.map(models.index) + offsets[corpus], labels.corpus[corpus]
            draw_estimates(ax, y, points, "difference", styles[corpus], False, label=label)
            draw_marks(ax, points.difference_high, y, list(points.marks), va="center")
        label_rows(ax, [labels.model[model] for model in models])
        margin = 0.05 * (high - low) + 0.5
        ax.set(xlabel=quantity, xlim=(low - margin, high + margin))
    return grid.finish_figure()
