"""The interface of a report item. To add one, subclass the builder and register it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import pandas as pd
from matplotlib.figure import Figure

from serflow.report.results import ExperimentResults
from serflow.report.tables import Table


@dataclass
class ReportItem:
    """A table or a figure.

    Attributes
    ----------
    name
        The file name without a suffix. A table and a figure can have the same one.
    caption
        The report appends a table's constant columns and the explanation of any marks.
    content
        A table, a data frame to print as it is, a figure, or the path without a suffix of an
        existing PDF and PNG.
    is_main
        Whether the page presents it before the section's other items.
    """

    name: str
    caption: str
    content: Table | pd.DataFrame | Figure | Path
    is_main: bool = False

    @property
    def directory_name(self) -> str:
        return "tables" if isinstance(self.content, Table | pd.DataFrame) else "figures"


class ReportItemBuilder(ABC):
    """Builds the tables and figures of one name under `show`.

    Attributes
    ----------
    is_automatic
        Whether it runs in every experiment, after those under `show`.
    requires_predictions
        Whether it is skipped if no run has a test fold.
    """

    is_automatic: ClassVar[bool] = False
    requires_predictions: ClassVar[bool] = True

    @abstractmethod
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        """Yield the items in reading order; none if they do not apply to `results`."""
