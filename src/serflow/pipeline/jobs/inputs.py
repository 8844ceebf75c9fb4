"""Read a job's index, features and models, and reject any that differ from its spec."""

from typing import Any

import numpy as np
import pandas as pd

from serflow.config.model import ModelConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.index import read_index
from serflow.errors import UserError
from serflow.features.concatenation import concatenate_features
from serflow.features.normalization import subtract_speaker_means
from serflow.features.store import StoredFeatures, read_features
from serflow.pipeline import layout
from serflow.pipeline.code_digests import compute_code_digests
from serflow.pipeline.folds import LABEL_COLUMNS, read_folds
from serflow.pipeline.job_specs import CorpusTask
from serflow.registry import ESTIMATORS
from serflow.storage.bundles import Bundle
from serflow.storage.digests import compute_table_digest
from serflow.storage.provenance import ExtractionCost, FitProvenance
from serflow.storage.specs import FitSpec


class JobInputs:
    """The index and features of a `CorpusTask`. `spec` is any of the task's fit specs."""

    def __init__(self, task: CorpusTask, spec: FitSpec) -> None:
        index = read_index(path := layout.get_index_path(task.corpus))
        actual = compute_table_digest(index, LABEL_COLUMNS), compute_table_digest(index, ["rate"])
        if actual != (spec.folds.labels, spec.dependencies["sample_rates"]):
            raise UserError(f"{path}: changed after this job was planned; run again")
        self.corpus = Corpus(task.corpus, index=index, source_index=index, **task.corpus_fields)
        self._stored = {
            name: read_features(path, index, features_spec)
            for name, (path, features_spec) in task.features.items()
        }
        self._arrays: dict[tuple[str, ...], np.ndarray] = {}
        self._folds: dict[tuple[str, int], np.ndarray] = {}

    @property
    def index(self) -> pd.DataFrame:
        return self.corpus.index

    def read_partitions(self, spec: FitSpec, folds_digest: str) -> np.ndarray:
        """Return the partitions of the spec's run, of shape (folds, clips)."""
        if (key := (spec.folds.protocol, spec.folds.seed)) not in self._folds:
            self._folds[key] = read_folds(
                layout.get_folds_path(spec.folds.corpus, *key), folds_digest
            )
        return self._folds[key]

    def get_features(self, model: ModelConfig) -> np.ndarray:
        """Return the model's input for all clips, of shape (clips, frames, coefficients)."""
        if (key := tuple(model.feature_names)) not in self._arrays:
            features = concatenate_features([part.features for part in self._list_parts(model)])
            if model.speaker_normalization:
                features = subtract_speaker_means(features, self.index.speaker.to_numpy())
            self._arrays[key] = features
        return self._arrays[key]

    def get_extraction_cost(self, model: ModelConfig) -> ExtractionCost:
        costs = [part.cost for part in self._list_parts(model)]
        return ExtractionCost(
            cpu_seconds=sum(cost.cpu_seconds for cost in costs),
            parameters=sum(cost.parameters for cost in costs),
        )

    def get_resolved_settings(self, model: ModelConfig) -> list[dict[str, Any]]:
        return [part.resolved_settings for part in self._list_parts(model)]

    def _list_parts(self, model: ModelConfig) -> list[StoredFeatures]:
        return [self._stored[name] for name in model.feature_names]


def check_user_code(spec: FitSpec) -> None:
    """Reject a network or loss whose file differs from the one that was planned."""
    digests = compute_code_digests(spec.model)
    is_same = all(spec.dependencies.get(name) == digest for name, digest in digests.items())
    if (
        not is_same
        or ESTIMATORS.create_component(spec.model.network).compute_source_digest() != spec.code
    ):
        raise UserError(f"models.{spec.name}: its Python file changed during the run; run again")


def load_model(spec: FitSpec) -> tuple[Bundle, FitProvenance]:
    directory = layout.get_fit_directory(spec.fit)
    if not (provenance := FitProvenance.read_directory(directory)).matches_spec(spec):
        raise UserError(f"{directory}: changed after this job was planned; run again")
    check_user_code(spec)
    return Bundle.load(directory / "model.npz"), provenance
