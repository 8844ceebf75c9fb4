"""From the user's overrides to a validated `Config`."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from serflow.config.base import format_error
from serflow.config.condition import parse_condition_name
from serflow.config.inheritance import Section, merge_values
from serflow.config.references import find_reference_errors
from serflow.config.schema import Config
from serflow.errors import raise_if_problems
from serflow.package_data import CONFIG_DIRECTORY

SECTION_NAMES = ("corpora", "protocols", "features", "models", "conditions", "experiments")


def load_config(overrides: dict[str, Any] | None = None) -> Config:
    """Merge `overrides` with the defaults, resolve `extends`, and validate the result.

    Parameters
    ----------
    overrides
        The content of the user's config files. Mappings merge with the defaults, and other
        values replace them.

    Raises
    ------
    UserError
        With every invalid key and unknown name.
    """
    overrides, defaults = overrides or {}, _read_defaults()
    sections = {name: Section(name, defaults[name], overrides.get(name)) for name in SECTION_NAMES}
    developed_on = {
        model: [name for name in corpora if name not in sections["corpora"].replaced_names]
        for model, corpora in defaults["developed_on"].items()
        if model not in sections["models"].replaced_names
    }
    values = merge_values(defaults | {"developed_on": developed_on}, overrides)
    values |= {name: section.resolve_entries() for name, section in sections.items()}
    for name in _list_condition_names(values["experiments"]):
        if name not in values["conditions"] and (condition := parse_condition_name(name)):
            values["conditions"][name] = condition
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise_if_problems("config", list(_format_errors(error.errors(), sections)))
    raise_if_problems("config", list(find_reference_errors(config)))
    return config


def get_built_in_protocol(name: str) -> dict[str, Any]:
    """Return the default entry of a protocol without its display name; {} if there is none."""
    entry = _read_defaults()["protocols"].get(name, {})
    return {key: value for key, value in entry.items() if key != "display_name"}


def _list_condition_names(experiments: dict[str, dict[str, Any]]) -> Iterator[str]:
    for experiment in experiments.values():
        names = experiment.get("test_conditions")
        yield from map(str, names if isinstance(names, list) else [names])


@cache
def _read_defaults() -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for path in sorted(CONFIG_DIRECTORY.glob("*.yaml")):
        defaults = merge_values(defaults, yaml.load(path.read_bytes(), yaml.CSafeLoader))
    return defaults


def _format_errors(errors: list[ErrorDetails], sections: dict[str, Section]) -> Iterator[str]:
    """An entry's error recurs in all entries that extend it, and is reported once."""
    messages = [(tuple(map(str, error["loc"])), format_error(error)) for error in errors]
    for location, message in messages:
        if len(location) > 1 and location[0] in sections:
            section_name, entry_name, *keys = location
            parent = sections[section_name].parents.get(entry_name)
            if ((section_name, parent, *keys), message) in messages:
                continue
        yield f"{'.'.join(location)}: {message}" if location else message
