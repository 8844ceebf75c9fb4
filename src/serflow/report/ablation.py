"""Find the setting that the models of an ablation vary."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from serflow.config.model import ModelConfig
from serflow.report.labels import capitalize_first, format_setting


class AblationAxis(NamedTuple):
    """A numeric setting's name, and each model's value in ascending order."""

    name: str
    values: dict[str, float]

    @property
    def label(self) -> str:
        return capitalize_first(self.name)

    @property
    def tick_labels(self) -> list[str]:
        return [f"{value:g}" for value in self.values.values()]


def find_ablation_axis(models: Mapping[str, ModelConfig]) -> AblationAxis | None:
    """Return the axis if the models differ in exactly one setting, which is a number."""
    settings = {
        name: _flatten_mapping(model.model_dump(exclude={"display_name"}))
        for name, model in models.items()
    }
    first, *others = settings.values()
    keys = {k for other in others for k in first | other if first.get(k) != other.get(k)}
    if len(keys) != 1:
        return None
    [key] = keys
    values: dict[str, Any] = {name: settings[name].get(key) for name in models}
    if any(type(value) not in (int, float) for value in values.values()):
        return None
    if len(set(values.values())) < len(values):
        return None
    ordered = dict(sorted(values.items(), key=lambda item: item[1]))
    return AblationAxis(format_setting(key), ordered)


def _flatten_mapping(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in values.items():
        is_nested = isinstance(value, dict)
        result |= _flatten_mapping(value, f"{prefix}{key}.") if is_nested else {prefix + key: value}
    return result
