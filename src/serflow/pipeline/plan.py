"""From a config to the fits that a target needs, and to their specs.

Corpora are validated and split here, so that bad input is rejected before any job starts.
"""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from serflow.config.condition import ConditionConfig
from serflow.config.loading import get_built_in_protocol
from serflow.config.model import ModelConfig
from serflow.config.references import find_interpretation_errors
from serflow.config.schema import Config
from serflow.config.trials import list_trials
from serflow.corpora.corpus import Corpus
from serflow.corpora.index import COPY_GROUP, read_index
from serflow.corpora.loading import CorpusLoader
from serflow.corpora.splitters import compute_groups_digest, split_corpus
from serflow.corpora.transfer import check_transfer
from serflow.errors import UserError, raise_if_problems
from serflow.features.conditions import Degradation
from serflow.pipeline import layout
from serflow.pipeline.code_digests import compute_code_digests
from serflow.pipeline.folds import LABEL_COLUMNS, compute_folds_digest
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS, INTERPRETATION_ITEMS
from serflow.storage import specs
from serflow.storage.digests import compute_table_digest
from serflow.storage.specs import FeaturesSpec, Fit, FitSpec, FoldsSpec, Run

MAX_DEFAULT_CLIP_SECONDS = 30.0


class FeatureFile(NamedTuple):
    corpus: str
    path: Path
    spec: FeaturesSpec


class FoldsSummary(NamedTuple):
    fold_count: int
    digest: str


class Plan:
    """Answers questions about one config. Every answer is computed once."""

    def __init__(self, config: Config, thread_count: int = 1) -> None:
        self.config = config
        self.loader = CorpusLoader(
            config, layout.INDEX_CACHE_DIRECTORY, layout.SYNTHETIC_DIRECTORY, thread_count
        )
        for name in (
            *("load_corpus", "read_stored_index", "summarize_folds", "build_run_spec"),
            *("list_feature_files", "_build_condition", "_build_features_spec"),
            *("_build_model_fields", "_build_folds_fields", "_compute_index_digest"),
        ):
            setattr(self, name, cache(getattr(self, name)))

    def load_corpus(self, name: str) -> Corpus:
        """Load a corpus, with the stored ids if only its manifest has moved.

        An id is a path relative to the manifest, also if the manifest has absolute paths.
        """
        corpus, stored = self.loader.load(name), self.read_stored_index(name)
        columns = ["path", "audio"]
        if stored is None or stored.id.equals(corpus.index.id):
            return corpus
        if not stored[columns].equals(corpus.index[columns]) or stored.id.duplicated().any():
            return corpus
        stored_ids = dict(zip(corpus.index.id, stored.id, strict=True))

        def restore_ids(index: pd.DataFrame) -> pd.DataFrame:
            restored = {c: index[c].map(stored_ids).fillna(index[c]) for c in ("id", COPY_GROUP)}
            return index.assign(**restored)

        index, source_index = map(restore_ids, (corpus.index, corpus.source_index))
        return replace(corpus, index=index, source_index=source_index)

    def read_stored_index(self, corpus: str) -> pd.DataFrame | None:
        try:
            index = read_index(layout.get_index_path(corpus))
            return index[["id", "path", "audio", "rate"]]
        except (OSError, ValueError, KeyError):
            return None

    def split_corpus(self, corpus: str, protocol: str, seed: int) -> np.ndarray:
        return split_corpus(
            self.load_corpus(corpus), protocol, self.config.protocols[protocol], seed
        )

    def summarize_folds(self, corpus: str, protocol: str, seed: int) -> FoldsSummary:
        if (run := Run(corpus, "", protocol, seed)).is_transfer:
            check_transfer(self.load_corpus(run.training_run.corpus), self.load_corpus(corpus))
            return FoldsSummary(1, "")
        folds = self.split_corpus(corpus, protocol, seed)
        return FoldsSummary(len(folds), compute_folds_digest(folds))

    def list_missing_corpora(self, experiment: str) -> list[str]:
        parts = self.config.list_parts(experiment).values()
        optional = {corpus for part in parts if part.skip_missing for corpus in part.corpora}
        return sorted(corpus for corpus in optional if not self.loader.is_available(corpus))

    def list_runs(self, experiment: str) -> list[Run]:
        missing, parts = self.list_missing_corpora(experiment), self.config.list_parts(experiment)
        if runs := [run for part in parts.values() for run in specs.list_runs(part, missing)]:
            return list(dict.fromkeys(runs))
        raise UserError(" ".join(map(self.loader.format_missing_corpus_message, missing)))

    def list_folds(self, run: Run) -> list[Fit]:
        fold_count = self.summarize_folds(run.corpus, run.protocol, run.seed).fold_count
        return [Fit(run, fold) for fold in range(fold_count)]

    def list_fits(self, experiment: str) -> list[Fit]:
        return [fit for run in self.list_runs(experiment) for fit in self.list_folds(run)]

    def list_condition_tests(self, experiment: str) -> list[tuple[Fit, str]]:
        missing, protocols = self.list_missing_corpora(experiment), self.config.protocols
        tests = (
            (fit, condition)
            for part in self.config.list_parts(experiment).values()
            for condition in part.test_conditions
            for run in specs.list_runs(part, missing)
            if run.is_transfer or protocols[run.protocol].kind != "all"
            for fit in self.list_folds(run)
        )
        return list(dict.fromkeys(tests))

    def list_interpreted_runs(self, experiment: str) -> list[Run]:
        missing, runs = self.list_missing_corpora(experiment), []
        for name, part in self.config.list_parts(experiment).items():
            if INTERPRETATION_ITEMS & {*part.show}:
                raise_if_problems("config", list(find_interpretation_errors(name, self.config)))
                runs += specs.list_interpreted_runs(part, missing)
        return list(dict.fromkeys(runs))

    def build_fit_spec(self, fit: Fit) -> FitSpec:
        return self.build_run_spec(fit.run).model_copy(update={"fold": fit.fold})

    def build_run_spec(self, run: Run) -> FitSpec:
        """Return the spec of the run's fold 0."""
        fields = self._build_model_fields(run.corpus, run.model, run.training_run.corpus)
        folds = FoldsSpec(seed=run.seed, **self._build_folds_fields(run.corpus, run.protocol))
        spec = FitSpec(**fields, folds=folds, fold=0)
        if not run.is_transfer:
            return spec
        source = self.build_run_spec(run.training_run)
        dependencies = spec.dependencies | {"source": source.compute_digest()}
        changes = {"source": source.compute_base_digest(), "dependencies": dependencies}
        return spec.model_copy(update=changes)

    def build_interpretation_spec(self, run: Run) -> specs.InterpretationSpec:
        version = specs.INTERPRETATION_VERSION
        return specs.InterpretationSpec(version=version, fit=self.build_run_spec(run))

    def build_condition_spec(self, fit: Fit, name: str) -> specs.ConditionSpec:
        condition, noise = self._build_condition(name)
        version, spec = specs.CONDITION_VERSION, self.build_fit_spec(fit)
        return specs.ConditionSpec(version=version, fit=spec, condition=condition, noise=noise)

    def list_feature_files(
        self, corpus: str, model: str, source: str, condition: str = ""
    ) -> dict[str, FeatureFile]:
        """Return by name the feature sets that `model`, trained on `source`, reads of `corpus`."""
        config = self.config.models[model]
        candidates = [trial for _, trial in list_trials(config)] or [config]
        names = dict.fromkeys(name for trial in candidates for name in trial.feature_names)
        return {name: self.get_feature_file(corpus, name, source, condition) for name in names}

    def get_feature_file(
        self, corpus: str, name: str, source: str, condition: str = ""
    ) -> FeatureFile:
        spec = self._build_features_spec(corpus, (name,), source)
        is_for_transfer = spec != self._build_features_spec(corpus, (name,), corpus)
        if condition:
            config, noise = self._build_condition(condition)
            # A degradation can change the sample rate, and add frequencies that the clip lacked.
            sample_rate = int(self.load_corpus(source).index.rate.max())
            changes = {"condition": config, "noise": noise, "max_sample_rate": sample_rate}
            spec, is_for_transfer = spec.model_copy(update=changes), source != corpus
        path = layout.get_features_path(corpus, name, source if is_for_transfer else "", condition)
        return FeatureFile(corpus, path, spec)

    def _build_condition(self, name: str) -> tuple[ConditionConfig, str]:
        config = self.config.conditions[name].model_copy(update={"display_name": ""})
        return config, Degradation(config).compute_noise_digest()

    def _build_features_spec(
        self, corpus: str, names: tuple[str, ...], source: str
    ) -> FeaturesSpec:
        extractor = FEATURE_EXTRACTORS.create_component(self.config.get_feature_config(names))
        source_corpus, clip_seconds = self.load_corpus(source), None
        if extractor.is_frame_level:
            typical = math.ceil(source_corpus.source_index.duration.quantile(0.95) * 10) / 10
            default = min(max(typical, 0.1), MAX_DEFAULT_CLIP_SECONDS)
            clip_seconds = self.config.corpora[source].clip_seconds or default
        source_rate = int(source_corpus.index.rate.max())
        highest_rate = min(extractor.sample_rate, self.load_corpus(corpus).index.rate.max())
        return FeaturesSpec(
            version=specs.FEATURES_VERSION,
            settings=extractor.config,
            clip_seconds=clip_seconds,
            encoder_files=extractor.compute_source_digest(),
            audio=self._compute_index_digest(corpus, "id", "audio"),
            max_sample_rate=source_rate if source_rate < highest_rate else None,
        )

    def _build_model_fields(self, corpus: str, name: str, source: str) -> dict[str, Any]:
        def build_features_spec(model: ModelConfig) -> FeaturesSpec:
            return self._build_features_spec(corpus, tuple(model.feature_names), source)

        model = self.config.models[name].model_copy(update={"display_name": ""})
        estimator = ESTIMATORS.create_component(model.network)
        dependencies = compute_code_digests(model)
        dependencies["sample_rates"] = self._compute_index_digest(corpus, "rate")
        trials = list_trials(model) if model.search else []
        return {
            "version": estimator.get_fit_version(model.training),
            "name": name,
            "model": model,
            "code": estimator.compute_source_digest(),
            "features": build_features_spec(model),
            "dependencies": dependencies,
            "trials": [
                specs.TrialSpec(settings=settings, model=trial, features=build_features_spec(trial))
                for settings, trial in trials
            ],
        }

    def _build_folds_fields(self, corpus: str, protocol: str) -> dict[str, Any]:
        labels = self._compute_index_digest(corpus, *LABEL_COLUMNS)
        fields = {"version": specs.FOLDS_VERSION, "corpus": corpus, "protocol": protocol}
        if protocol not in self.config.protocols:  # a transfer
            return fields | {"labels": labels}
        splitter = self.config.protocols[protocol].model_copy(update={"display_name": ""})
        is_built_in = splitter.to_dict() == get_built_in_protocol(protocol)
        groups = compute_groups_digest(self.load_corpus(corpus), splitter)
        return fields | {
            "labels": labels,
            "groups": groups,
            "splitter": None if is_built_in else splitter,
        }

    def _compute_index_digest(self, corpus: str, *columns: str) -> str:
        return compute_table_digest(self.load_corpus(corpus).index, columns)
