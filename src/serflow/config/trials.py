"""Expand a model's `search` into the configs of its trials."""

import math
import random
from typing import Any

from pydantic import ValidationError

from serflow.config.base import format_error
from serflow.config.model import ModelConfig
from serflow.errors import UserError
from serflow.registry import ESTIMATORS

MAX_TRIAL_COUNT = 1000


def list_trials(model: ModelConfig) -> list[tuple[dict[str, Any], ModelConfig]]:
    """Return each trial's searched values and complete config; [] if nothing is searched.

    A random sample is the same for all folds and seeds, so that their choices compare.
    """
    grid = ESTIMATORS.create_component(model.network).get_search_grid() | model.search
    if not grid:
        return []
    point_count = math.prod(map(len, grid.values()))
    requested_count = model.search_options.trial_count if model.search_options else None
    trial_count = min(requested_count or point_count, point_count)
    if trial_count > MAX_TRIAL_COUNT:
        raise UserError(
            f"expected at most {MAX_TRIAL_COUNT:,} trials, found {trial_count:,}; "
            "set search_options.trial_count"
        )
    indices = sorted(random.Random(0).sample(range(point_count), trial_count))
    points = (_get_grid_point(grid, index) for index in indices)
    return [(settings, _apply_settings(model, settings)) for settings in points]


def _get_grid_point(grid: dict[str, list[Any]], index: int) -> dict[str, Any]:
    """Keys are sorted, so that their order in the config does not matter."""
    point = {}
    for key in sorted(grid, reverse=True):
        index, value_index = divmod(index, len(grid[key]))
        point[key] = grid[key][value_index]
    return dict(sorted(point.items()))


def _apply_settings(model: ModelConfig, settings: dict[str, Any]) -> ModelConfig:
    values = model.to_dict() | {"search": None, "search_options": None, "display_name": None}
    for key, value in settings.items():
        *parents, name = key.split(".")
        # Digests cover only the files, and jobs load only the frameworks, of the model itself.
        names = {name, *(value if isinstance(value, dict) and "options" not in key else ())}
        if key.startswith(("search", "speaker_normalization")) or names & {"kind", "file"}:
            raise UserError(f"{key} cannot be searched; compare two models instead")
        mapping: Any = values
        for parent in parents:
            mapping = mapping.setdefault(parent, {})
            if not isinstance(mapping, dict):
                raise UserError(f"{key}: {parent} has no keys")
        mapping[name] = value
    try:
        trial = ModelConfig.model_validate(values)
    except ValidationError as error:
        details = error.errors()[0]
        location = ".".join(map(str, details["loc"]))
        raise UserError(f"{location}: {format_error(details)}".removeprefix(": ")) from error
    if nested_grid := ESTIMATORS.create_component(trial.network).get_search_grid():
        raise UserError(f"expected one value per trial, found {nested_grid}")
    return trial
