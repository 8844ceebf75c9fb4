"""The images of feature maps that `write_interpretation` drew."""

from collections.abc import Iterator

from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.results import ExperimentResults

_CAPTIONS = {
    "blocks": "The input, each block's output F, and the module's output",
    "pooling": "The input and the high-level feature, before and after the mean over time",
    "contrast": "The high-level feature of two emotions",
}


class MapsBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        labels = results.labels
        for name, subject in _CAPTIONS.items():
            for run, directory in results.interpretations.items():
                caption = (
                    f"{subject}, for {labels.model[run.model]} on {labels.corpus[run.corpus]}. "
                    "Each map is scaled to 0 to 255 by itself. A clip is its emotion's test clip "
                    "of median duration."
                )
                if (directory / f"{name}.png").exists():
                    yield ReportItem(f"maps_{name}_{run.corpus}", caption, directory / name)
