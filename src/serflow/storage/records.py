"""The records of many fits as three tables. Every score and figure is computed from these."""

import gzip
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from serflow.errors import UserError
from serflow.storage.atomic import write_atomically, write_text
from serflow.storage.provenance import FitProvenance
from serflow.storage.specs import Run
from serflow.storage.tables import read_csv, to_csv

RUN_COLUMNS = list(Run._fields)
FIT_COLUMNS = [*RUN_COLUMNS, "fold"]
BEST_ON_TEST = "best_on_test"
CLEAN = "clean"
_LEADING_COLUMNS = ["corpus", "model", "protocol", "selection", "seed", "fold"]
_CURVE_DECIMALS = 5


@dataclass
class Records:
    """The records of any number of fits. Each table has the columns `FIT_COLUMNS`.

    Attributes
    ----------
    fits
        One row per fit: the fields of its `FitProvenance`, and that object as `provenance`.
    predictions
        One row per test clip and selection: `selection`, `id`, `speaker`, `emotion`,
        `predicted` and `p_<emotion>`.
    curves
        One row per epoch: `epoch`, `<partition>_loss` and `<partition>_accuracy`.
    """

    fits: pd.DataFrame
    predictions: pd.DataFrame
    curves: pd.DataFrame

    @classmethod
    def read_directories(cls, directories: Iterable[Path]) -> "Records":
        """Read the records of single fits."""
        provenances, predictions, curves = [], [], []
        for directory in directories:
            provenances.append(FitProvenance.read_directory(directory))
            keys = {column: getattr(provenances[-1], column) for column in FIT_COLUMNS}
            predictions.append(read_csv(directory / "predictions.csv").assign(**keys))
            curves.append(read_csv(directory / "curve.csv").assign(**keys))
        return cls(_tabulate_provenances(provenances), *map(concat_tables, (predictions, curves)))

    @classmethod
    def read_reference(cls, directory: Path) -> "Records":
        """Read the compact form that `write_reference` writes."""
        if not (provenances := read_reference_provenances(directory)):
            raise UserError(f"{directory} has no records; the target `reproduce` creates them")
        fits = _tabulate_provenances(provenances)
        tables = (read_csv(directory / f"{name}.csv.gz") for name in ("predictions", "curves"))
        # fits.jsonl is written last, so it omits the rows of an interrupted update.
        return cls(fits, *tables).select_rows(fits[FIT_COLUMNS])

    @classmethod
    def concat_records(cls, parts: list["Records"]) -> "Records":
        """Concatenate the records of different fits, sorted by fit."""
        columns = zip(*((part.fits, part.predictions, part.curves) for part in parts), strict=True)
        tables = (concat_tables(list(tables)) for tables in columns)
        return cls(*(table.sort_values(FIT_COLUMNS, kind="stable") for table in tables))

    def write_reference(self, directory: Path) -> None:
        # Rounding the probabilities would change the AUC.
        tables = {"predictions": self.predictions, "curves": self.curves.round(_CURVE_DECIMALS)}
        for name, table in tables.items():
            with write_atomically(directory / f"{name}.csv.gz") as path:
                path.write_bytes(gzip.compress(to_csv(table).encode(), mtime=0))
        # Stored lines stay as they are, so that a diff shows only the new fits.
        stored = {fit.fit: f"{line.decode()}\n" for line, fit in _read_reference_lines(directory)}
        lines = (stored.get(fit.fit) or fit.to_json() for fit in self.fits.provenance)
        write_text(directory / "fits.jsonl", "".join(lines))

    def select_rows(self, keys: pd.DataFrame) -> "Records":
        """Return the rows that match a row of `keys`, in the order of `keys`."""
        tables = self.fits, self.predictions, self.curves
        return Records(*(keys.merge(table)[table.columns] for table in tables))

    def select_complete_runs(self) -> "Records":
        """Drop the runs with a missing fold, whose scores would cover only part of the corpus."""
        is_complete = self.fits.groupby(RUN_COLUMNS).fold.transform("size") == self.fits.folds
        return self.select_rows(self.fits.loc[is_complete, FIT_COLUMNS])


def read_reference_provenances(directory: Path) -> list[FitProvenance]:
    return [provenance for _, provenance in _read_reference_lines(directory)]


def _read_reference_lines(directory: Path) -> list[tuple[bytes, FitProvenance]]:
    path = directory / "fits.jsonl"
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [(line, FitProvenance.parse_json(line, path)) for line in lines]


def concat_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate, with the columns that identify a row first and the probabilities last."""
    table = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    leading = [column for column in _LEADING_COLUMNS if column in table]
    probabilities = sorted(column for column in table if column.startswith("p_"))
    return table[[*leading, *table.columns.drop([*leading, *probabilities]), *probabilities]]


def _tabulate_provenances(provenances: list[FitProvenance]) -> pd.DataFrame:
    table = pd.DataFrame([dict(fit) | {"provenance": fit} for fit in provenances])
    return table.astype({"cpu_seconds": float})
