"""Other studies' results, as the paper of the experiment's first model quotes them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from serflow.package_data import CONFIG_DIRECTORY
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import METRIC_LABELS, SELECTION_LABELS, Labels
from serflow.report.panels import PanelGrid
from serflow.report.plotting import draw_estimates, label_rows
from serflow.report.results import ExperimentResults
from serflow.report.style import BLUE, GRAY, SeriesStyle
from serflow.report.tables import MISSING, build_table, format_estimates
from serflow.storage.records import BEST_ON_TEST
from serflow.storage.tables import read_csv

_OURS = "serflow"


class LiteratureBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        labels, model = results.labels, results.summary.model.iloc[0]
        quoted = read_csv(CONFIG_DIRECTORY / "literature.csv", ["study"])
        quoted = quoted[quoted.paper == results.config.models[model].network.kind]
        metrics = [name for name in ("war", "uar", "auc") if quoted[name].notna().any()]
        ours = results.summary[results.summary.model == model]
        split = ours.protocol.map(labels.protocol) + labels.list_marks(ours)
        biased_split = split + f", {SELECTION_LABELS[BEST_ON_TEST]}"
        ours = ours.assign(
            study=_OURS,
            method=model,
            method_label=labels.model[model],
            protocol=ours.protocol + ", " + ours.selection,
            split=split.where(ours.selection != BEST_ON_TEST, biased_split),
        )
        quoted = quoted.assign(
            method_label=quoted.method, split=quoted.protocol.replace("speakers", "LOSO")
        )
        rows = ours[["corpus"]].drop_duplicates().merge(pd.concat([quoted, ours]))
        notes = results.format_notes(ours)
        for name, part in [
            ("", rows),
            *(rows.groupby("corpus", sort=False) if rows.corpus.nunique() > 1 else ()),
        ]:
            yield _build_table_item(
                f"literature_{name}".rstrip("_"), part, metrics or ["war", "uar"], notes, labels
            )
        caption = f"WAR. {_format_caption(rows)} {notes}"
        yield ReportItem("literature", caption, _plot_studies(rows.dropna(subset="war"), labels))


def _format_caption(rows: pd.DataFrame) -> str:
    sources = "; ".join(rows.source.dropna().unique()) or "none for these corpora"
    return (
        f"Published results (source: {sources}) and ours with 95% intervals, in percent. "
        "Protocols differ and most studies do not state how they selected the epoch, so the "
        "comparison is approximate."
    )


def _build_table_item(
    name: str, rows: pd.DataFrame, metrics: list[str], notes: str, labels: Labels
) -> ReportItem:
    columns = [metric + suffix for metric in metrics for suffix in ("", "_low", "_high")]
    keys = labels.format_keys(rows, "corpus")
    keys["Study"] = [{_OURS: "Ours", "": MISSING}.get(study, study) for study in rows.study]
    keys |= {"Method": list(rows.method_label), "Split": [split or MISSING for split in rows.split]}
    values = {METRIC_LABELS[name]: format_estimates(rows, name, with_sd=False) for name in metrics}
    table = build_table(rows[["corpus", "study", "method", "protocol", *columns]], keys, values)
    return ReportItem(name, f"{_format_caption(rows)} {notes}", table)


def _plot_studies(rows: pd.DataFrame, labels: Labels) -> Figure:
    panels = list(rows.groupby("corpus", sort=False))
    height = 0.15 + 0.125 * rows.corpus.value_counts().max()
    grid = PanelGrid([labels.corpus[corpus] for corpus, _ in panels], height)
    for ax, (_, panel) in zip(grid.axes, panels, strict=True):
        panel = panel.sort_values("war", ascending=False)
        is_ours, y = (panel.study == _OURS).to_numpy(), np.arange(len(panel))
        if not is_ours.all():
            ax.plot(panel.war[~is_ours], y[~is_ours], "v", color=GRAY, label="Published")
        label = f"Ours: {panel.method_label[is_ours].iloc[0]}"
        draw_estimates(
            ax, y[is_ours], panel[is_ours], "war", SeriesStyle(BLUE, "o"), False, label=label
        )
        methods = panel.method_label.where(panel.method_label.str.len() <= 16, panel.study)
        names = (methods + ", " + panel.split).str.removesuffix(", ")
        names = names.where(~is_ours, "Ours, " + panel.split)
        label_rows(ax, list(names), max_width=150)
        ax.set_xlabel("WAR (%)")
    return grid.finish_figure()
