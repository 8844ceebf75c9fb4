"""The 2-D entropy of the high-level feature by emotion, and whether it rises with arousal."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from serflow.evaluation.entropy import SPANS, compare_arousal_levels, summarize_entropy
from serflow.package_data import CONFIG_DIRECTORY
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import Labels
from serflow.report.panels import PanelGrid
from serflow.report.plotting import compute_offsets, draw_estimates, label_rows
from serflow.report.results import ExperimentResults
from serflow.report.style import assign_styles
from serflow.report.tables import (
    Table,
    build_table,
    format_estimates,
    format_numbers,
    format_p_value,
    pivot_table,
)
from serflow.storage.tables import read_csv

_SPAN_NOTE = (
    "“Whole” is the padded map, as in the paper; “unpadded” is the clip's own frames; “equal” is "
    "as many central frames as the shortest clip has, because entropy grows with the pixel count."
)
_POOLING_NOTE = (
    "The paper's values exceed the maximum of a single map, and it does not state how many clips "
    "it pooled."
)


class EntropyBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        if not results.interpretations or "whole" not in results.interpreted_clips:
            return
        labels, clips = results.labels, results.interpreted_clips
        model, means = labels.model[clips.model.iloc[0]], summarize_entropy(clips)
        subject = f"2-D entropy of {model}'s high-level feature in bits"
        caption = f"{subject}: the mean over clips, with 95% intervals. {_SPAN_NOTE}"
        keys = labels.format_keys(means, "corpus") | {"Emotion": list(means.emotion)}
        values = {span.capitalize(): format_estimates(means, span, decimals=2) for span in SPANS}
        yield ReportItem("entropy", caption, build_table(means, keys, values))
        yield ReportItem("entropy", caption, _plot_entropy(means, model, labels))

        pooled = pd.concat(
            read_csv(directory / "pooled.csv").assign(corpus=run.corpus)
            for run, directory in results.interpretations.items()
        ).merge(read_csv(CONFIG_DIRECTORY / "published_entropy.csv"), how="left")
        pooled = pooled[["corpus", "emotion", "clips", *SPANS, "paper"]]
        keys = labels.format_keys(pooled, "corpus") | {"Emotion": list(pooled.emotion)}
        values = {"Clips": format_numbers(pooled.clips, 0)}
        values |= {span.capitalize(): format_numbers(pooled[span], 2) for span in SPANS}
        caption = (
            f"{subject}, of the histogram pooled over equally many clips per emotion. {_SPAN_NOTE}"
        )
        yield ReportItem("entropy_pooled", caption, build_table(pooled, keys, values))
        if pooled.paper.notna().any():
            caption = (
                f"{subject}: as published, ours pooled over equally many clips per emotion, and "
                f"our mean per clip with its 95% interval. {_POOLING_NOTE}"
            )
            yield ReportItem(
                "entropy_published", caption, _tabulate_published(pooled, means, labels)
            )

        if len(tests := compare_arousal_levels(clips)):
            cells = format_estimates(tests, "difference", decimals=2, is_signed=True)
            cells = [
                cell._replace(details=(*cell.details, format_p_value(p, "p")))
                for cell, p in zip(cells, tests.p_holm, strict=True)
            ]
            headings = list(tests.frames.str.capitalize())
            yield ReportItem(
                "entropy_arousal",
                f"{subject}: high-arousal minus low-arousal clips, with 95% intervals and Welch's "
                "test with Holm's correction. The paper claims a positive difference.",
                pivot_table(tests, labels.format_keys(tests, "corpus"), headings, cells),
            )


def _tabulate_published(pooled: pd.DataFrame, means: pd.DataFrame, labels: Labels) -> Table:
    data = pooled.dropna(subset="paper").rename(columns={"whole": "pooled"})
    data = data[["corpus", "emotion", "paper", "pooled"]].merge(means)
    data = data[["corpus", "emotion", "paper", "pooled", "whole", "whole_low", "whole_high"]]
    sources = {"paper": "Paper", "pooled": "Ours, pooled", "whole": "Ours, per clip"}
    cells = pd.concat(
        data.assign(source=label, cell=format_estimates(data, column, decimals=2))
        for column, label in sources.items()
    )
    keys = {"Emotion": list(cells.emotion), "Source": list(cells.source)}
    return pivot_table(data, keys, list(cells.corpus.map(labels.corpus)), list(cells.cell))


def _plot_entropy(means: pd.DataFrame, model: str, labels: Labels) -> Figure:
    panels, styles = list(means.groupby("corpus", sort=False)), assign_styles(SPANS)
    height = 0.1 + 0.17 * max(len(rows) for _, rows in panels)
    grid = PanelGrid([f"{model} on {labels.corpus[corpus]}" for corpus, _ in panels], height)
    for ax, (_, rows) in zip(grid.axes, panels, strict=True):
        for span, offset in zip(SPANS, compute_offsets(len(SPANS), 0.6), strict=True):
            y = [index + offset for index in range(len(rows))]
            draw_estimates(ax, y, rows, span, styles[span], False, label=span.capitalize(), ms=2.8)
        label_rows(ax, list(rows.emotion))
        ax.set_xlabel("Entropy (bits)")
    return grid.finish_figure()
