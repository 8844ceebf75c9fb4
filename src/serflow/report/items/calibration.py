"""Reliability diagrams, and the expected calibration error."""

from collections.abc import Iterator

import pandas as pd

from serflow.evaluation.metrics import SCORE_COLUMNS
from serflow.evaluation.reliability import BIN_COUNT, bin_confidences, compute_calibration_error
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.panels import PanelGrid
from serflow.report.ranking import pivot_by_corpus
from serflow.report.results import ExperimentResults
from serflow.report.style import GRAY, assign_styles
from serflow.report.tables import format_estimates, format_number

_MIN_BIN_SIZE = 5


class CalibrationBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        labels, groups = results.labels, results.predictions.groupby(SCORE_COLUMNS, sort=False)
        bins = {key: bin_confidences(predictions) for key, predictions in groups}
        rows = pd.DataFrame(list(bins), columns=SCORE_COLUMNS)
        rows["calibration_error"] = [compute_calibration_error(table) for table in bins.values()]
        notes = results.format_selections(rows)
        if any(results.config.models[name].network.kind == "svm" for name in rows.model):
            notes += " An SVM's probabilities are a softmax of its decision values."
        cells = format_estimates(rows, "calibration_error", labels.list_marks(rows))
        yield ReportItem(
            "calibration",
            "Expected calibration error (ECE) in points: the mean distance between confidence and "
            f"accuracy in {BIN_COUNT} bins, over all folds and seeds. A small test set "
            f"inflates it. {notes}",
            pivot_by_corpus(rows, rows, cells, labels),
        )

        panels = list(rows.groupby(["corpus", "protocol"], sort=False))
        grid = PanelGrid([f"{labels.corpus[c]}, {labels.protocol[p]}" for (c, p), _ in panels], 2)
        styles = assign_styles(rows.model)
        for ax, (_, panel) in zip(grid.axes, panels, strict=True):
            ax.plot([0, 100], [0, 100], "--", color=GRAY, lw=0.7)
            for *key, error in panel.itertuples(index=False):
                points, model = bins[tuple(key)].query(f"count >= {_MIN_BIN_SIZE}"), key[1]
                name = labels.model[model] + labels.format_marks(*key[:3])
                label = f"{name}: ECE {format_number(error)}"
                ax.plot(points.confidence, points.accuracy, label=label, **styles[model]._asdict())
            ax.legend(loc="lower right", fontsize="small")
            ax.set(xlabel="Confidence (%)", ylabel="Accuracy (%)", xlim=(0, 102), ylim=(0, 102))
        caption = (
            "Reliability: accuracy against the probability of the predicted class, for the bins "
            f"with at least {_MIN_BIN_SIZE} predictions. Below the diagonal, a model is "
            f"overconfident. {notes}"
        )
        yield ReportItem("calibration", caption, grid.finish_figure(legend={}))
