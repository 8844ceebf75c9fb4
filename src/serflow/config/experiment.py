"""The schema of the section `experiments`, and of the other settings of reports."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from serflow.config.base import NAME_PATTERN, ConfigModel, DistinctList, Names


class ExperimentConfig(ConfigModel):
    title: str = ""
    """The report's heading; by default the experiment's name."""
    parts: Names = []
    """Experiments to join in one report."""
    corpora: Names = []
    """Names from `corpora`."""
    models: Names = []
    """Names from `models`."""
    protocols: Names = ["speakers"]
    """Names from `protocols`, `cross_corpus`, or `from_<corpus>`."""
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], DistinctList] = [0]
    """Each seed sets the split, the initial weights and the order of the batches."""
    metric: Literal["uar", "war", "macro_f1"] = "uar"
    """The metric that leads the report and drives the paired tests."""
    best_on_test: bool = False
    """Also report the epoch that was best on the test fold, which inflates the score."""
    baseline: str | None = None
    """The model that the others are tested against; by default the first."""
    skip_missing: bool = False
    """Leave out the built-in corpora that are absent and cannot be downloaded."""
    test_conditions: Names = []
    """Degradations of the test clips, scored beside the clean clips."""
    group_by: Names = []
    """Columns of the index to break the scores down by."""
    show: Names = [
        *("scores", "comparison", "confusion", "curves", "classes", "speakers"),
        *("calibration", "errors", "cost"),
    ]
    """The report items, in order."""
    embed_audio: bool = False
    """Embed the clips of the item `errors` in the page, which then contains corpus audio."""
    display_names: dict[str, str] = {}
    """For a model, its name in this experiment's tables and figures."""
    aliases: dict[str, Annotated[str, Field(pattern=f"^({NAME_PATTERN})?$")]] = {}
    """For a file such as `figures/scores`, a second name, or "" for none. The page lists these
    names, and presents such figures first."""
    counterparts: dict[str, str] = {}
    """For a report item, the table or figure of a paper that it corresponds to."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if self.parts and self.model_fields_set - {"title", "parts"}:
            raise ValueError("an experiment with parts takes no other key but title")
        for key in () if self.parts else ("corpora", "models", "protocols", "seeds"):
            if not getattr(self, key):
                raise ValueError(f"expected at least one entry under {key}, found none")
        return self

    @property
    def baseline_model(self) -> str:
        return self.baseline or self.models[0]


class AffectConfig(ConfigModel):
    arousal: dict[Literal["high", "middle", "low"], Names]
    """The emotions at each level of arousal."""
    valence: dict[Literal["positive", "middle", "negative"], Names]
    """The emotions at each level of valence."""
