"""The schema of the sections `features` and `models`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from serflow.config.base import (
    ComponentConfig,
    ConfigModel,
    DistinctList,
    Fraction,
    Names,
    UserPath,
)
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS


def _parse_exponents(value: Any) -> Any:
    """YAML 1.1 loads `1e-4` as a string, and free-form options have no schema to convert it."""
    if isinstance(value, dict):
        return {key: _parse_exponents(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_parse_exponents(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+", value):
        return float(value)
    return value


Options = Annotated[dict[str, Any], AfterValidator(_parse_exponents)]
AnyFeatureConfig = Annotated[
    SerializeAsAny[ComponentConfig], BeforeValidator(FEATURE_EXTRACTORS.parse_config)
]
AnyEstimatorConfig = Annotated[
    SerializeAsAny[ComponentConfig], BeforeValidator(ESTIMATORS.parse_config)
]


class WeightingConfig(ConfigModel):
    """The part of `training` that every estimator takes."""

    class_weight: Literal["balanced"] | None = None
    """`balanced` gives each class the same total weight in the loss."""


class LossConfig(ConfigModel):
    file: UserPath
    """The Python file."""
    function: str = "compute_loss"
    """Called with (labels, logits) as Keras tensors. It returns one loss per clip."""
    options: Options = Field({})
    """Keyword arguments of the function."""


class TrainingConfig(WeightingConfig):
    """`training` of a network."""

    epochs: PositiveInt
    """Passes over the training partition."""
    batch_size: PositiveInt
    """Clips per update."""
    learning_rate: PositiveFloat
    """Adam's learning rate."""
    beta_1: Fraction
    """Decay of the first moments."""
    beta_2: Fraction
    """Decay of the second moments."""
    epsilon: PositiveFloat
    """Added to the denominator of Adam's update."""
    muon_rate: NonNegativeFloat = 0
    """If positive, Muon updates the hidden kernels at this learning rate."""
    weight_decay: Fraction = 0
    """The fraction of each weight that one step at the full learning rate removes."""
    schedule: Literal["constant", "cosine"] = "constant"
    """`cosine` warms up over the first tenth of the steps, and decays to zero."""
    label_smoothing: Fraction = 0
    """The probability mass that is spread evenly over the classes."""
    loss: LossConfig | None = None
    """A function that replaces the cross-entropy."""
    crop: Annotated[int, Field(gt=0, le=100_000)] | None = None
    """Frames of a random crop in training. Prediction averages crops that cover the clip."""
    stretch: Fraction = 0
    """The maximum change of a training crop's tempo, as a log factor."""
    warp: Fraction = 0
    """The maximum change of a training clip's frequencies, as a log factor."""
    offset: NonNegativeFloat = 0
    """The standard deviation of a constant that is added to each coefficient in training."""
    selection: Literal["last", "validation"] = "last"
    """The epoch that is kept: the last, or the first with the best validation accuracy."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better validation accuracy."""

    @model_validator(mode="after")
    def _check_dependent_keys(self) -> Self:
        if self.stretch and not self.crop:
            raise ValueError(f"training.stretch={self.stretch} requires training.crop to be set")
        if self.loss and self.label_smoothing:
            raise ValueError("training.loss replaces the cross-entropy; set label_smoothing: 0")
        if self.patience and self.selection == "last":
            raise ValueError(f"training.patience={self.patience} requires selection: validation")
        return self


class SearchOptionsConfig(ConfigModel):
    trial_count: PositiveInt | None = None
    """Try a random sample of this many points of the grid; by default all."""
    fold_count: Annotated[int, Field(ge=2)] = 3
    """Inner folds. A protocol's own validation partition replaces them."""
    metric: Literal["uar", "war", "loss"] = "uar"
    """The criterion on the inner folds. `loss` is the cross-entropy."""


class ModelConfig(ConfigModel):
    features: str | Annotated[Names, Field(min_length=1)]
    """A name from `features`, or several whose vectors are concatenated."""
    network: AnyEstimatorConfig
    """The estimator: a `kind` and its keys, or a `file` with a Keras network."""
    standardize: bool = False
    """Scale each coefficient by the mean and standard deviation of the training partition."""
    training: SerializeAsAny[WeightingConfig] | None = None
    """How the estimator is trained."""
    speaker_normalization: bool = False
    """Subtract each speaker's mean features. This uses the test speakers' unlabeled clips."""
    search: dict[str, Annotated[Annotated[list[Any], DistinctList], Field(min_length=1)]] = {}
    """For dotted keys of this model, such as `network.c`, the values to choose from."""
    search_options: SearchOptionsConfig | None = None
    """How `search` samples and scores its trials."""
    display_name: str = ""
    """The name in tables and figures. It is not inherited through `extends`."""

    @field_validator("training", mode="before")
    @classmethod
    def _parse_training(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict):
            return values
        if "network" not in info.data:  # its error is reported, and decides which keys are valid
            return None
        return ESTIMATORS.load(info.data["network"].kind).training_type.model_validate(values)

    @model_validator(mode="after")
    def _check_training(self) -> Self:
        training_type = ESTIMATORS.load(self.network.kind).training_type
        if self.training is None and issubclass(training_type, TrainingConfig):
            raise ValueError("a network requires `training`; give it, or add extends: gmtcnet")
        return self

    @property
    def feature_names(self) -> list[str]:
        return [self.features] if isinstance(self.features, str) else self.features

    @property
    def network_training(self) -> TrainingConfig | None:
        """`training` if the estimator is trained in epochs."""
        return self.training if isinstance(self.training, TrainingConfig) else None

    @property
    def selection(self) -> str:
        return self.network_training.selection if self.network_training else "last"
