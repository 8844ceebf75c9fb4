"""The size of the models, and the time and device of their fits."""

from collections.abc import Iterator

from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.results import ExperimentResults
from serflow.report.tables import build_table, format_numbers


class CostBuilder(ReportItemBuilder):
    requires_predictions = False

    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        columns = ["corpus", "model", "protocol", "backend", "device", "threads"]
        rows = results.fits.groupby(columns, sort=False, as_index=False).agg(
            fits=("fold", "size"),
            parameters=("parameters", "max"),
            seconds=("seconds", "median"),
            cpu_seconds=("cpu_seconds", "median"),
            total_parameters=("total_parameters", "max"),
        )
        keys = results.labels.format_keys(rows, "model", "corpus", "protocol")
        keys["Device"] = list(rows.device + ", " + rows.backend)
        keys["Threads"] = list(map(str, rows.threads))
        values = {
            "Fits": format_numbers(rows.fits, 0),
            "Trainable parameters": format_numbers(rows.parameters, 0),
        }
        caption = "The median wall-clock and CPU time of a fit."
        if (rows.total_parameters > rows.parameters).any():
            values["Total parameters"] = format_numbers(rows.total_parameters, 0)
            caption += " Total parameters include the pretrained encoder."
        values["Seconds"] = format_numbers(rows.seconds)
        values["CPU seconds"] = format_numbers(rows.cpu_seconds)
        yield ReportItem("cost", caption, build_table(rows, keys, values))
