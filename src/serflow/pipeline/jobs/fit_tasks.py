"""From a fit's folds to the arrays and tasks that `training` takes."""

from dataclasses import dataclass

import numpy as np

from serflow.config.corpus import SplitterConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.grouping import merge_groupings
from serflow.corpora.index import COPY_GROUP, SOURCE_CORPUS
from serflow.pipeline import layout
from serflow.pipeline.fit_locks import FitLock
from serflow.pipeline.folds import assign_partitions
from serflow.pipeline.jobs.inputs import JobInputs
from serflow.registry import FEATURE_EXTRACTORS, SPLITTERS
from serflow.storage.provenance import SearchResult
from serflow.storage.specs import FitSpec, TrialSpec
from serflow.training.fitting import Dataset
from serflow.training.monitor import Monitor
from serflow.training.search import SearchTask
from serflow.training.task import FitTask, Partition


@dataclass
class PendingFit:
    spec: FitSpec
    folds: np.ndarray
    splitter: SplitterConfig
    lock: FitLock
    search: SearchResult | None = None

    @property
    def name(self) -> str:
        return str(layout.get_fit_directory(self.spec.fit).relative_to(layout.RESULTS / "fits"))

    @property
    def seed(self) -> list[int]:
        return [self.spec.folds.seed, self.spec.fold]

    def build_task(self, corpus: Corpus, selection: str, backend: str) -> FitTask:
        roles = assign_partitions(self.folds[self.spec.fold], selection)
        train, validation, test = (
            _select_partition(corpus, roles == name) for name in ("train", "validation", "test")
        )
        assert train
        monitor, checkpoint_path = (
            Monitor(*test) if test else None,
            self.lock.directory / f"{backend}.npz",
        )
        return FitTask(self.name, self.seed, train, validation, monitor, checkpoint_path)

    def build_search_task(self, corpus: Corpus, backend: str) -> SearchTask:
        partitions, index = self.folds[self.spec.fold], corpus.index
        train = _select_partition(corpus, assign_partitions(partitions, "last") == "train")
        assert train
        if self.spec.model.search:
            reserve_groupings = SPLITTERS.create_component(self.splitter).list_reserve_groupings(
                corpus
            )
            groupings = [merge_groupings(codes, corpus.copy_codes) for codes in reserve_groupings]
            validation = _select_partition(corpus, partitions == "validation")
        else:  # a probe chooses its penalty for unseen speakers under every protocol
            recordings = index.groupby(COPY_GROUP).audio.transform("first")
            groupings, validation = [index.speaker.to_numpy(), recordings.to_numpy()], None
        candidates = [grouping[train.rows] for grouping in groupings]
        groups = next((groups for groups in candidates if len({*groups}) > 1), candidates[-1])
        directory = self.lock.directory / backend
        return SearchTask(self.name, self.seed, train, groups, validation, directory)


def build_dataset(inputs: JobInputs, trial: TrialSpec) -> Dataset:
    extractor, index = FEATURE_EXTRACTORS.create_component(trial.features.settings), inputs.index
    corpus_codes = index[SOURCE_CORPUS].factorize()[0] if SOURCE_CORPUS in index else None
    class_count = len(inputs.corpus.classes)
    return Dataset(inputs.get_features(trial.model), extractor, class_count, corpus_codes)


def _select_partition(corpus: Corpus, is_selected: np.ndarray) -> Partition | None:
    rows = np.flatnonzero(is_selected)
    return Partition(rows, corpus.class_codes[rows]) if len(rows) else None
