"""A trained model as one .npz file of arrays and JSON metadata. Loading it runs no code."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.lib.npyio import NpzFile
from pydantic import Field, ValidationError

from serflow.errors import UserError
from serflow.storage.atomic import write_atomically
from serflow.storage.migrations import migrate_fit_spec
from serflow.storage.provenance import StoredModel
from serflow.storage.specs import FitSpec

BUNDLE_FORMAT = 2


class CardScore(StoredModel):
    """A score in percent of the same model config on unseen speakers or another corpus."""

    test: str
    uar: float
    uar_low: float
    uar_high: float
    chance: float


class BundleMetadata(StoredModel):
    spec: FitSpec
    classes: list[str]
    rate: Annotated[int, Field(gt=0, le=768_000)]
    """The highest sample rate of the training clips, in Hz."""
    seconds: Annotated[float, Field(gt=0, le=600)]
    """The length of the windows that a recording is cut into."""
    trained_on: str
    scores: list[CardScore] = []
    resolved_features: list[dict[str, Any]] = []
    """For each part of the features, the settings that were chosen at extraction."""
    temperature: Annotated[float, Field(ge=0.001, le=1000)] = 1
    """The divisor of the estimator's log-probabilities."""
    calibrated_on: str = ""
    """The held-out data that the probabilities were calibrated on, if any."""
    calibration_errors: dict[str, float] = {}
    """For each test set, the expected calibration error in points."""

    def format_card(self) -> str:
        lines = [f"{self.spec.name}, trained on {self.trained_on}."]
        lines.append(f"Classes: {', '.join(self.classes)}.")
        lines += [
            f"{score.test}: UAR {score.uar:.1f}% ({score.uar_low:.1f} to {score.uar_high:.1f}); "
            f"chance is {score.chance:.1f}%."
            for score in self.scores
        ] or ["No scores on unseen speakers."]
        state = f"calibrated on {self.calibrated_on}" if self.calibrated_on else "not calibrated"
        lines.append(f"Its probabilities are {state}.")
        if errors := [f"{error:.1f} on {test}" for test, error in self.calibration_errors.items()]:
            lines.append(f"Expected calibration error in points: {', '.join(errors)}.")
        return "\n".join(lines)


@dataclass
class Bundle:
    """A trained model.

    Attributes
    ----------
    mean, scale
        Of shape (coefficients,) or (1,). The estimator's input is (features - mean) / scale.
    weights
        The arrays that define the trained estimator.
    """

    metadata: BundleMetadata
    mean: np.ndarray
    scale: np.ndarray
    weights: list[np.ndarray]

    def save(self, path: Path) -> None:
        values = self.metadata.model_dump(mode="json", exclude={"spec"})
        card = json.dumps({"format": BUNDLE_FORMAT, **values, "spec": self.metadata.spec.to_dict()})
        with write_atomically(path) as partial_path:
            np.savez(partial_path, *self.weights, card=card, mean=self.mean, scale=self.scale)

    @classmethod
    def load(cls, path: Path) -> "Bundle":
        with _open_bundle(path) as arrays:
            metadata = _parse_metadata(arrays)
            weights = [arrays[name] for name in arrays.files if name.startswith("arr_")]
            return cls(metadata, arrays["mean"], arrays["scale"], weights)


def read_bundle_metadata(path: Path) -> BundleMetadata:
    with _open_bundle(path) as arrays:
        return _parse_metadata(arrays)


def _parse_metadata(arrays: NpzFile) -> BundleMetadata:
    values = json.loads(str(arrays["card"]))
    if (bundle_format := values.pop("format")) > BUNDLE_FORMAT:
        raise ValueError(f"its format is {bundle_format}; upgrade serflow")
    if bundle_format == 1:
        values["spec"] = migrate_fit_spec(values["spec"])
    return BundleMetadata.model_validate(values)


@contextmanager
def _open_bundle(path: Path) -> Iterator[NpzFile]:
    expected = f"{path}: expected a model bundle of format {BUNDLE_FORMAT} or lower"
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as arrays:
            yield arrays
    except ValidationError as error:
        details = error.errors()[0]
        key = ".".join(map(str, details["loc"]))
        raise UserError(f"{expected}: {key}: {details['msg']}") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"{expected}: {error}") from error
