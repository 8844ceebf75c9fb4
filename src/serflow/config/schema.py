"""The top level of the config."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from serflow.config.base import ComponentConfig, ConfigModel, Names, UserPath
from serflow.config.condition import ConditionConfig
from serflow.config.corpus import AnySplitterConfig, CorpusConfig
from serflow.config.experiment import AffectConfig, ExperimentConfig
from serflow.config.model import AnyFeatureConfig, ModelConfig
from serflow.registry import FEATURE_EXTRACTORS


class ComputeConfig(ConfigModel):
    """Where and how fits run. No key here changes a digest."""

    gpu: bool | Literal["auto"]
    """`auto` uses a GPU if the job sees one. `true` requests one, and fails without it."""
    backend: Literal["auto", "tensorflow", "jax"]
    """`auto` selects JAX on a GPU if its CUDA build is installed, and else TensorFlow."""
    threads: PositiveInt | Literal["auto"]
    """Threads per job. `auto` is 1, or more if there are fewer fits than cores."""
    precision: Literal["float32", "tf32"]
    """Of matrix multiplications on a GPU. `tf32` rounds their inputs to 10 bits."""
    group_size: PositiveInt | Literal["auto"]
    """The maximum number of fits per job. `auto` keeps all cores or GPUs busy."""


class Config(ConfigModel):
    data_dir: UserPath
    """The directory in which built-in corpora are looked for, and to which they are downloaded."""
    compute: ComputeConfig
    """Devices, threads and grouping."""
    corpora: dict[str, CorpusConfig]
    """Labeled audio, by name."""
    protocols: dict[str, AnySplitterConfig]
    """Splits into folds, by name."""
    features: dict[str, AnyFeatureConfig]
    """Feature sets, by name."""
    models: dict[str, ModelConfig]
    """Features, an estimator and its training, by name."""
    conditions: dict[str, ConditionConfig]
    """Degradations of the test clips, by name."""
    experiments: dict[str, ExperimentConfig]
    """Corpora × models × protocols × seeds, by name. Each name is a target."""
    reproduce: Annotated[Names, Field(min_length=1)]
    """The experiments that the targets `reproduce`, `reference` and `figures` cover."""
    developed_on: dict[str, Names]
    """For a model, the corpora that its settings were tuned on. Reports mark those scores."""
    affect: AffectConfig
    """The levels that the entropy tables and the projections are grouped by."""

    def get_feature_config(self, names: Sequence[str]) -> ComponentConfig:
        """Return the named feature set, or the concatenation of several."""
        parts = [self.features[name] for name in names]
        if len(parts) == 1:
            return parts[0]
        return FEATURE_EXTRACTORS.parse_config({"kind": "concatenation", "parts": parts})

    def list_parts(self, experiment_name: str) -> dict[str, ExperimentConfig]:
        """Return the experiment's parts by name, or the experiment itself if it has none."""
        names = self.experiments[experiment_name].parts or [experiment_name]
        return {name: self.experiments[name] for name in names}
