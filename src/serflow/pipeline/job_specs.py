"""The file that describes one job: its resources, its dependencies and its task."""

from pathlib import Path
from typing import Any, ClassVar

from serflow.config.corpus import AnySplitterConfig
from serflow.config.schema import ComputeConfig
from serflow.storage.provenance import StoredModel
from serflow.storage.specs import ConditionSpec, FeaturesSpec, FitSpec, InterpretationSpec


class Resources(StoredModel):
    threads: int = 1
    mem_mb: int = 2000
    runtime: int = 15
    """Minutes."""
    gpu: int | None = None


class Task(StoredModel):
    """The second line of a job's file."""

    rule: ClassVar[str]


class IndexTask(Task):
    rule = "index_corpus"
    config: dict[str, Any]
    corpus: str
    splits: list[tuple[str, int]]
    """The protocols and seeds whose folds to write."""


class EncoderTask(Task):
    rule = "download_encoder"
    spec: FeaturesSpec


class FeaturesTask(Task):
    rule = "extract_features"
    config: dict[str, Any]
    corpus: str
    files: dict[Path, FeaturesSpec]
    is_forced: bool = False


class CorpusTask(Task):
    """A task that reads a corpus's index and features, but no audio."""

    compute: ComputeConfig
    corpus: str
    corpus_fields: dict[str, Any]
    """The fields of its `Corpus` that the index does not have."""
    features: dict[str, tuple[Path, FeaturesSpec]]
    """By the name of the feature set."""


class RunTask(StoredModel):
    spec: FitSpec
    folds: list[int]
    folds_digest: str


class FitGroupTask(CorpusTask):
    rule = "fit"
    runs: list[RunTask]
    splitters: dict[str, AnySplitterConfig]
    """By protocol. A search takes its inner folds' grouping from them."""
    is_forced: bool = False


class ModelTest(StoredModel):
    spec: FitSpec | ConditionSpec
    """Of a transfer, or of a test under a condition."""
    model_spec: FitSpec
    folds_digest: str
    output_directory: Path


class ModelTestTask(CorpusTask):
    rule = "test_model"
    tests: list[ModelTest]


class InterpretationTask(CorpusTask):
    rule = "interpret"
    spec: InterpretationSpec
    folds_digest: str


class ReportTask(Task):
    rule = "write_report"
    config: dict[str, Any]
    name: str


class ReferenceTask(Task):
    rule = "update_reference"
    config: dict[str, Any]


TASK_TYPES: dict[str, type[Task]] = {
    task_type.rule: task_type
    for task_type in (
        *(IndexTask, EncoderTask, FeaturesTask, FitGroupTask),
        *(ModelTestTask, InterpretationTask, ReportTask, ReferenceTask),
    )
}


class JobHeader(StoredModel):
    """The first line of a job's file, which Snakemake and the progress display read."""

    dependencies: list[Path]
    """The marker files of the jobs that must finish first."""
    resources: Resources
    estimated_seconds: float = 0
    fit_count: int = 0

    @classmethod
    def read_file(cls, path: Path) -> "JobHeader":
        with path.open("rb") as file:
            return cls.model_validate_json(file.readline())


class JobProgress(StoredModel):
    finished_count: int = 0
    completed_fraction: float = 0
