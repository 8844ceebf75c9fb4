"""The papers' scores beside ours, in the layout of the table that prints them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from serflow.package_data import CONFIG_DIRECTORY
from serflow.report.bars import plot_grouped_bars
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import METRIC_LABELS, Labels
from serflow.report.results import ExperimentResults
from serflow.report.tables import Cell, Table, format_estimates, format_number, pivot_table
from serflow.storage.records import BEST_ON_TEST
from serflow.storage.tables import read_csv

_KEY = ["corpus", "model", "protocol"]
_SOURCE_LABELS = {
    "paper": "Paper",
    BEST_ON_TEST: "Ours, best on test",
    "correction": "Authors' correction",
    "ours": "Ours",
}


class PublishedBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        published = select_published_scores(results.summary)
        rows = join_published_scores(results.summary, published, results.metric)
        rows = rows.merge(results.parameter_counts)
        sources = "; ".join(published.source.unique())
        notes = results.format_notes(results.summary)
        notes += f" Sources: {sources}." if sources else " Nothing is published for these."
        caption = "Published scores and ours in percent, with 95% intervals."
        if results.summary.seeds.max() > 1:
            caption += " ± is the standard deviation over runs."
        table = tabulate_published_scores(rows, results.labels)
        yield ReportItem("published", f"{caption} {notes}", table, is_main=True)
        metric = rows.metric.iloc[0]
        caption = f"{metric} as published, and ours with 95% intervals. {notes}"
        yield ReportItem(
            "published", caption, _plot_bars(rows[rows.metric == metric], results.labels)
        )


def select_published_scores(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of published.csv for the runs of `summary`."""
    published = read_csv(CONFIG_DIRECTORY / "published.csv").merge(summary[_KEY].drop_duplicates())
    is_ablation = published.figure == "paper_ablation"
    ablation, others = published[is_ablation], published[~is_ablation]
    if ablation.model.isin(others.model).all():
        return others
    # The ablation's table has its own values for the baseline, which replace the main table's.
    return pd.concat([ablation.assign(figure="paper"), others]).drop_duplicates([*_KEY, "figure"])


def join_published_scores(
    summary: pd.DataFrame, published: pd.DataFrame, metric: str
) -> pd.DataFrame:
    """Return a row for each run and published metric, or for `metric` where there is none."""
    values = published.set_index([*_KEY, "figure"]).to_dict("index")
    rows = []
    for key, scores in summary.groupby(_KEY, sort=False):
        paper, correction = (values.get((*key, figure), {}) for figure in ("paper", "correction"))
        for name in [name for name in METRIC_LABELS if pd.notna(paper.get(name))] or [metric]:
            row = dict(zip(_KEY, key, strict=True)) | {"metric": METRIC_LABELS[name]}
            row |= {f"paper{suffix}": paper.get(name + suffix) for suffix in ("", "_sd", "_max")}
            row["correction"] = correction.get(name)
            for score in scores.to_dict("records")[::-1]:
                source = BEST_ON_TEST if score["selection"] == BEST_ON_TEST else "ours"
                suffixes = "", "_sd", "_low", "_high", "_max"
                row |= {source + suffix: score[name + suffix] for suffix in suffixes}
                if source == "ours":
                    row |= {"selection": score["selection"], "seeds": score["seeds"]}
            rows.append(row)
    columns = "paper", "paper_sd", "paper_max", "correction"
    return pd.DataFrame(rows).astype(dict.fromkeys(columns, float))


def tabulate_published_scores(rows: pd.DataFrame, labels: Labels) -> Table:
    """Use GM-TCNet's Table 3 for one model, its Table 8 for one metric, and else S-ResTCN's 3."""
    cells = _list_cells(rows, labels)
    sources = {"Source": list(cells.source)}
    if rows.model.nunique() == 1:
        keys = labels.format_keys(cells, "model") | {"Protocol": list(cells.split)}
        keys |= {"Metric": list(cells.metric)} | sources
        return pivot_table(rows, keys, list(cells.corpus.map(labels.corpus)), list(cells.cell))
    if rows.metric.nunique() > 1:
        keys = labels.format_keys(cells, "corpus", "model", "protocol")
        return pivot_table(
            rows, keys, list(cells.metric + ", " + cells.source.str.lower()), list(cells.cell)
        )
    keys = (
        labels.format_keys(cells, "corpus", "protocol") | {"Metric": list(cells.metric)} | sources
    )
    table = pivot_table(rows, keys, list(cells.model.map(labels.model)), list(cells.cell))
    if "parameters" in rows:
        counts = rows.groupby(rows.model.map(labels.model)).parameters.max()
        for index, (heading, column) in enumerate(table.columns):
            last: Any = "Parameters" if index == 0 else ""
            if isinstance(column[0], Cell):
                last = Cell(f"{counts[heading] / 1e6:.3f}M")
            table.columns[index] = heading, [*column, last]
    return table


def _list_cells(rows: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Return one row per printed number, with its `split`, `source` and `cell`."""
    has_maximum = rows.protocol.isin(rows.protocol[rows.paper_max.notna()])
    protocols, parts = rows.protocol.map(labels.protocol), []
    for source, label in _SOURCE_LABELS.items():
        if source in rows:
            marks = labels.list_marks(rows) if label.startswith("Ours") else []
            split = protocols.where(~has_maximum, protocols + " (mean)")
            cells = format_estimates(rows, source, marks)
            parts.append(rows.assign(source=label, split=split, cell=cells)[rows[source].notna()])
        if source in ("paper", BEST_ON_TEST) and source in rows and rows.model.nunique() == 1:
            maxima = [Cell(format_number(value)) for value in rows[f"{source}_max"]]
            parts.append(
                rows.assign(source=label, split=protocols + " (max)", cell=maxima)[has_maximum]
            )
    return pd.concat([part for part in parts if len(part)]).sort_index(kind="stable")


def _plot_bars(rows: pd.DataFrame, labels: Labels) -> Figure:
    model, protocol = rows.model.map(labels.model), rows.protocol.map(labels.protocol)
    series, title = (model, protocol) if model.nunique() > 1 else (protocol, model)
    rows = rows.assign(series=series, title=title, group=rows.corpus.map(labels.corpus))
    rows = rows.assign(y_label=f"{rows.metric.iloc[0]} (%)", marks=labels.list_marks(rows))
    bars = [rows.assign(score=rows.ours, score_low=rows.ours_low, score_high=rows.ours_high)]
    if BEST_ON_TEST in rows:
        bars.append(rows.assign(score=rows[BEST_ON_TEST], selection=BEST_ON_TEST))
    return plot_grouped_bars(pd.concat(bars, ignore_index=True), panel_height=2.3).finish_figure()
