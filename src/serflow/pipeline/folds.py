"""The file of a run's folds: one row per clip, and one column per fold."""

from pathlib import Path

import numpy as np
import pandas as pd

from serflow.errors import UserError
from serflow.storage.digests import compute_digest
from serflow.storage.tables import read_csv, to_csv

LABEL_COLUMNS = "id", "audio", "emotion", "speaker", "split"  # of the index, in `FoldsSpec.labels`


def compute_folds_digest(folds: np.ndarray) -> str:
    return compute_digest(np.ascontiguousarray(folds, "U10").tobytes())


def format_folds(index: pd.DataFrame, folds: np.ndarray) -> str:
    columns = {f"fold{fold}": partitions for fold, partitions in enumerate(folds)}
    return to_csv(pd.DataFrame({"id": index.id} | columns))


def read_folds(path: Path, expected_digest: str) -> np.ndarray:
    """Return the partitions, of shape (folds, clips)."""
    folds = read_csv(path).drop(columns="id").to_numpy("U10").T
    if compute_folds_digest(folds) != expected_digest:
        raise UserError(f"{path}: changed after this job was planned; run again")
    return folds


def assign_partitions(partitions: np.ndarray, selection: str) -> np.ndarray:
    """Return what a model with that `selection` does with each clip of one fold.

    The values are train, validation, test and unused.
    """
    roles = {"excluded": "unused", "reserve": "validation"}
    if selection != "validation":
        roles |= {"reserve": "train", "validation": "unused"}
    return np.select([partitions == name for name in roles], [*roles.values()], partitions)
