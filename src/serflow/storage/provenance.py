"""provenance.json: what produced an artifact. It is written last, and marks it as finished."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from serflow.errors import UserError
from serflow.storage.atomic import write_text
from serflow.storage.digests import compute_file_digest
from serflow.storage.migrations import migrate_fit_spec
from serflow.storage.specs import ConditionSpec, Fit, FitSpec, InterpretationSpec, Run

RECORD_FORMAT = 2
FILE_NAME = "provenance.json"
FIT_FILE_NAMES = ["predictions.csv", "curve.csv", "model.npz"]


class DamagedRecordError(UserError):
    """A record that cannot be parsed, or whose files differ from those that it lists."""


class StoredModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Provenance(StoredModel):
    format: int = RECORD_FORMAT
    key: str
    """The digest of the spec."""
    files: dict[str, str] = {}
    """The signature of each other file of the record."""
    derived_from: str = ""
    """For the test or interpretation of a stored model, the digest of that model's provenance."""

    @classmethod
    def parse_json(cls, text: bytes, source: Path) -> Self:
        try:
            values = json.loads(text)
            if values["format"] > RECORD_FORMAT:
                expected = f"expected format {RECORD_FORMAT} or lower"
                raise UserError(f"{source}: {expected}, found {values['format']}; upgrade serflow")
            return cls.model_validate(values)
        except (ValueError, KeyError, TypeError) as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise DamagedRecordError(f"{source}: not a valid record: {reason}") from error

    @classmethod
    def read_directory(cls, directory: Path) -> Self:
        """Read the provenance in `directory`, and verify the files that it lists."""
        provenance = cls.parse_json((directory / FILE_NAME).read_bytes(), directory / FILE_NAME)
        for name, signature in provenance.files.items():
            if not (directory / name).exists() or sign_file(directory / name) != signature:
                raise DamagedRecordError(f"{directory / name}: missing or modified")
        return provenance

    def to_json(self, indent: int | None = None) -> str:
        values = self.model_dump(mode="json", exclude_defaults=True, by_alias=True)
        return json.dumps({"format": self.format} | values, indent=indent) + "\n"

    def write_directory(self, directory: Path, file_names: list[str]) -> None:
        files = {name: sign_file(directory / name) for name in file_names}
        write_text(directory / FILE_NAME, self.model_copy(update={"files": files}).to_json(2))


def sign_file(path: Path) -> str:
    """Return a digest; for a bundle, which is large and has its own checksums, the size."""
    return f"{path.stat().st_size} bytes" if path.suffix == ".npz" else compute_file_digest(path)


class ExtractionCost(StoredModel):
    cpu_seconds: float
    """For the whole corpus."""
    parameters: int
    """Of a pretrained encoder."""


class CorpusStatistics(StoredModel):
    clips: int
    speakers: int
    classes: list[str]
    cropped_clips: int
    cropped_share: float
    """The fraction of the audio that cropping removed."""
    alteration: str
    """A notice if the samples differ from those of the built-in corpus."""


class TrialResult(StoredModel):
    settings: dict[str, Any]
    score: float | None
    """The metric in percent or the cross-entropy; None if it diverged or had no inner fold."""


class SearchResult(StoredModel):
    metric: str
    trials: list[TrialResult]
    chosen: int
    """The index of the best trial."""


class FitProvenance(Provenance):
    corpus: str
    model: str
    protocol: str
    seed: int
    fold: int
    folds: int
    """The number of folds of the run."""
    settings: FitSpec
    selection: str
    epoch: int | None = None
    """The epoch that was kept."""
    parameters: int
    """The number of trainable parameters."""
    c: float | None = None
    """The inverse penalty that a logistic regression used."""
    search: SearchResult | None = None
    seconds: float
    """Wall-clock training time; for stacked fits, this fit's part of it."""
    cpu_seconds: float | None = None
    resumed: int | None = None
    """How often training resumed from a checkpoint."""
    backend: str
    device: str
    threads: int
    precision: str = "float32"
    xla_flags: str = ""
    stack_size: int = 1
    """The number of fits that trained together on a GPU."""
    extraction: ExtractionCost | None = None
    versions: dict[str, str]
    data: CorpusStatistics

    @model_validator(mode="before")
    @classmethod
    def _migrate_spec(cls, values: Any) -> Any:
        if values.get("format") != 1:
            return values
        return values | {"settings": migrate_fit_spec(values["settings"])}

    @property
    def fit(self) -> Fit:
        return Fit(Run(self.corpus, self.model, self.protocol, self.seed), self.fold)

    def matches_spec(self, spec: FitSpec) -> bool:
        return _is_same_fit(self.format, self.settings, spec)


class InterpretationProvenance(Provenance):
    settings: InterpretationSpec

    def matches_spec(self, spec: InterpretationSpec) -> bool:
        is_same_version = self.settings.version == spec.version
        return is_same_version and _is_same_fit(self.format, self.settings.fit, spec.fit)


class ConditionProvenance(Provenance):
    settings: ConditionSpec

    def matches_spec(self, spec: ConditionSpec) -> bool:
        return self.key == spec.compute_digest()


def _is_same_fit(record_format: int, stored: FitSpec, expected: FitSpec) -> bool:
    if record_format == 1:
        return stored.compute_base_digest() == expected.compute_base_digest()
    return stored.compute_digest() == expected.compute_digest()
