"""Trained on one corpus, tested on each other."""

from collections.abc import Iterator

import numpy as np

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.panels import PanelGrid
from serflow.report.plotting import draw_heat_map
from serflow.report.ranking import format_scores
from serflow.report.results import ExperimentResults
from serflow.report.tables import pivot_table


class TransferBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        labels, metric = results.labels, results.metric
        rows = results.summary[results.summary.protocol.str.startswith(TRANSFER_PREFIX)]
        if not len(rows):
            return
        rows = rows.assign(
            trained_on=rows.protocol.str.removeprefix(TRANSFER_PREFIX).map(labels.corpus),
            tested_on=rows.corpus.map(labels.corpus),
            emotions=rows.classes,
            chance=100 / rows.classes,
            marks=[
                labels.format_marks(*key, with_protocol=True)
                for key in zip(rows.corpus, rows.model, rows.protocol, strict=True)
            ],
        ).sort_values(["trained_on", "tested_on"], kind="stable")
        quantity = (
            f"{results.metric_label} in percent of a model of one whole corpus on another, over "
            "the emotions that both have"
        )
        columns = ["model", "selection", "trained_on", "tested_on", "emotions", "chance"]
        columns += [
            m + s for m in dict.fromkeys(["uar", metric]) for s in ("", "_sd", "_low", "_high")
        ]
        keys = {"Trained on": list(rows.trained_on)} | labels.format_keys(rows, "model")
        cells = format_scores(rows, metric, labels, list(rows.marks))
        table = pivot_table(rows[[*columns, "resampled"]], keys, list(rows.tested_on), cells)
        label_count = len(keys) - len(table.constants)
        table.columns[label_count:] = sorted(table.columns[label_count:])
        caption = f"{quantity}, with 95% intervals. Columns are the test corpora."
        yield ReportItem("transfer", f"{caption} {results.format_notes(rows)}", table, True)

        sources, targets = sorted({*rows.trained_on}), sorted({*rows.tested_on})
        rows["text"] = [
            f"{score:.0f}{marks}\n({chance:.0f})"
            for score, marks, chance in zip(rows[metric], rows.marks, rows.chance, strict=True)
        ]
        models = [model for model in results.experiment.models if model in {*rows.model}]
        grid = PanelGrid([labels.model[model] for model in models], 0.4 * len(sources))
        for ax, model in zip(grid.axes, models, strict=True):
            cells_by_pair = rows[rows.model == model].set_index(["trained_on", "tested_on"])
            scores, texts = (
                cells_by_pair[name].unstack().reindex(index=sources, columns=targets)
                for name in (metric, "text")
            )
            draw_heat_map(ax, scores, np.asarray(texts.fillna(""), str))
            ax.set(xlabel="Tested on", ylabel="Trained on")
        caption = f"{quantity}. The chance level of UAR is in parentheses."
        yield ReportItem("transfer", caption, grid.finish_figure(), is_main=True)
