"""Confusion matrices."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.panels import PanelGrid
from serflow.report.plotting import draw_heat_map
from serflow.report.results import ExperimentResults, split_by_model
from serflow.report.style import COLUMN_WIDTH, PAGE_WIDTH

_MAX_COLUMN_CLASS_COUNT, _MAX_ANNOTATED_CLASS_COUNT = 10, 20


class ConfusionBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        for index, (model, protocol, rows) in enumerate(split_by_model(results.predictions)):
            groups = rows[["emotion", "predicted"]].groupby(rows.corpus, sort=False)
            matrices = {corpus: compute_confusion_matrix(clips) for corpus, clips in groups}
            titles = [results.labels.format_run(corpus, model, protocol) for corpus in matrices]
            if max(map(len, matrices.values())) > _MAX_COLUMN_CLASS_COUNT:
                grid = PanelGrid(titles, 0.7 * PAGE_WIDTH, column_count=1, width=PAGE_WIDTH)
            else:
                grid = PanelGrid(titles, 0.55 * COLUMN_WIDTH)
            for ax, matrix in zip(grid.axes, matrices.values(), strict=True):
                texts = np.where(matrix > 0.5, np.char.mod("%.0f", matrix), "<1")
                is_annotated = (matrix > 0) & (len(matrix) <= _MAX_ANNOTATED_CLASS_COUNT)
                draw_heat_map(ax, matrix, np.where(is_annotated, texts, ""))
                ax.set(xlabel="Predicted", ylabel="True")
            caption = (
                f"Confusion of {results.labels.format_model(model, protocol)}: percent of each "
                f"true emotion, over all folds and seeds. {results.format_selections(rows)}"
            )
            yield ReportItem(
                f"confusion_{model}_{protocol}", caption, grid.finish_figure(), index == 0
            )


def compute_confusion_matrix(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return true × predicted classes, in percent of each row."""
    codes, classes = pd.factorize(
        pd.concat([predictions.emotion, predictions.predicted]), sort=True
    )
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    table = pd.DataFrame(counts, classes, classes)
    return 100 * table.div(table.sum(axis=1), axis=0)
