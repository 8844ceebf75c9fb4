"""Specs: everything that determines an artifact. Their digests decide what is current.

A spec has the settings that a stage uses and digests of its data. Paths, thread counts and
devices do not enter its digest. Raise a stage's version when its code changes its output.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, model_serializer

from serflow.config.base import DIGEST_CONTEXT, ClipSeconds, ConfigModel
from serflow.config.condition import ConditionConfig
from serflow.config.corpus import CROSS_CORPUS, TRANSFER_PREFIX, WHOLE_CORPUS, AnySplitterConfig
from serflow.config.experiment import ExperimentConfig
from serflow.config.model import AnyFeatureConfig, ModelConfig
from serflow.storage.digests import compute_digest

FEATURES_VERSION = FOLDS_VERSION = FIT_VERSION = INTERPRETATION_VERSION = CONDITION_VERSION = 1


class Run(NamedTuple):
    """All the folds that make one score."""

    corpus: str
    model: str
    protocol: str
    seed: int

    @property
    def is_transfer(self) -> bool:
        """Whether this run only tests the final model of another corpus."""
        return self.protocol.startswith(TRANSFER_PREFIX)

    @property
    def training_run(self) -> "Run":
        """The run that trains this run's model."""
        if not self.is_transfer:
            return self
        source_corpus = self.protocol.removeprefix(TRANSFER_PREFIX)
        return self._replace(corpus=source_corpus, protocol=WHOLE_CORPUS)


class Fit(NamedTuple):
    """One fold of a run."""

    run: Run
    fold: int


class Spec(ConfigModel):
    version: int

    def compute_digest(self) -> str:
        options: dict[str, Any] = {"exclude_defaults": True, "by_alias": True}
        return compute_digest(self.model_dump(mode="json", context=DIGEST_CONTEXT, **options))


class FeaturesSpec(Spec):
    settings: AnyFeatureConfig
    clip_seconds: ClipSeconds | None = None
    source_digest: str = Field("", alias="encoder_files")
    """Of the user's encoder directory or Python file."""
    audio: str
    """The digest of the clips' ids and samples."""
    max_sample_rate: int | None = None
    """In Hz, for a model that was trained on audio with a lower rate."""
    condition: ConditionConfig | None = None
    noise: str = ""
    """The digest of the condition's noise recordings."""

    def compute_extractor_digest(self) -> str:
        """Return the digest of everything except the clips."""
        return self.model_copy(update={"audio": ""}).compute_digest()

    @model_serializer(mode="wrap")
    def _omit_encoder_path(
        self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo
    ) -> dict[str, Any]:
        """A directory is identified by its content, so moving it changes no digest."""
        values = serialize(self)
        if info.context == DIGEST_CONTEXT and self.source_digest:
            values["settings"].pop("model", None)
        return values


class FoldsSpec(Spec):
    corpus: str
    protocol: str
    seed: int
    labels: str
    """The digest of the clips' ids, samples, emotions, speakers and splits."""
    splitter: AnySplitterConfig | None = None
    """None for a built-in protocol, which its name identifies."""
    groups: str = ""
    """The digest of the splitter's other inputs, such as a group column or a file of folds."""


class TrialSpec(ConfigModel):
    """One candidate of a search."""

    settings: dict[str, Any]
    """The searched keys with their values."""
    model: ModelConfig
    features: FeaturesSpec


class FitSpec(Spec):
    name: str
    model: ModelConfig
    code: str = ""
    """The digest of a custom network's file."""
    features: FeaturesSpec
    folds: FoldsSpec
    fold: int
    source: str = ""
    """In a transfer, the base digest of the final model."""
    dependencies: dict[str, str] = {}
    """Digests of the other inputs, such as the sample rates."""
    trials: list[TrialSpec] = []
    """The candidates of the model's `search`."""

    @property
    def run(self) -> Run:
        return Run(self.folds.corpus, self.name, self.folds.protocol, self.folds.seed)

    @property
    def fit(self) -> Fit:
        return Fit(self.run, self.fold)

    def compute_base_digest(self) -> str:
        """Return the digest without `dependencies`, which format 1 did not record."""
        return self.model_copy(update={"dependencies": {}}).compute_digest()


class InterpretationSpec(Spec):
    fit: FitSpec


class ConditionSpec(Spec):
    """A trained model, tested on its test clips under a condition."""

    fit: FitSpec
    condition: ConditionConfig
    noise: str = ""


def list_runs(experiment: ExperimentConfig, missing_corpora: Collection[str] = ()) -> Iterator[Run]:
    """Yield corpora × models × protocols × seeds, without the runs that need a missing corpus."""
    corpora = [corpus for corpus in experiment.corpora if corpus not in missing_corpora]
    for corpus, model in product(corpora, experiment.models):
        transfers = [TRANSFER_PREFIX + other for other in corpora if other != corpus]
        protocols = dict.fromkeys(
            name
            for protocol in experiment.protocols
            for name in (transfers if protocol == CROSS_CORPUS else [protocol])
            if name in transfers or not name.startswith(TRANSFER_PREFIX)
        )
        yield from (Run(corpus, model, *cell) for cell in product(protocols, experiment.seeds))


def list_corpora(runs: Iterable[Run]) -> list[str]:
    """Return the corpora that the runs test or train on."""
    names = (name for run in runs for name in (run.corpus, run.training_run.corpus))
    return list(dict.fromkeys(names))


def list_interpreted_runs(
    experiment: ExperimentConfig, missing_corpora: Collection[str] = ()
) -> list[Run]:
    """Return for each corpus the run of the first model, protocol and seed."""
    first = experiment.models[0], experiment.protocols[0], experiment.seeds[0]
    return [run for run in list_runs(experiment, missing_corpora) if run[1:] == first]
