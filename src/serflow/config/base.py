"""The base classes and field types of the schema.

Digests omit the values that equal a default of the schema, so such a default means "off" and
never changes. Every other default is in the YAML files of the directory `config`.
"""

import reprlib
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from serflow.errors import format_unknown_name

NAME_PATTERN = r"\w[\w.-]*"  # names become directories and cluster job names
DIGEST_CONTEXT = "digest"


def _to_distinct_list(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    return [item for index, item in enumerate(items) if item not in items[:index]]


def _serialize_path(path: Path, info: SerializationInfo) -> str:
    """A file is identified by its content, so moving it changes no digest."""
    return "" if info.context == DIGEST_CONTEXT else str(path)


DistinctList = BeforeValidator(_to_distinct_list)
Names = Annotated[list[str], DistinctList]
UserPath = Annotated[Path, AfterValidator(Path.expanduser), PlainSerializer(_serialize_path)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
ClipSeconds = Annotated[float, Field(ge=0.1, le=600)]


class ConfigModel(BaseModel):
    """An immutable part of the config. A blank value selects the default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        valid_keys = [field.alias or name for name, field in cls.model_fields.items()]
        if unknown_keys := [str(key) for key in values if key not in valid_keys]:
            # `extends` is resolved before validation, so only its misspellings arrive here.
            valid_keys += [name for name in ["extends"] if "extend" in unknown_keys]
            messages = (format_unknown_name("key", key, valid_keys) for key in unknown_keys)
            raise ValueError(". ".join(messages))
        return {key: value for key, value in values.items() if value is not None}

    @field_validator("*", mode="wrap")
    @classmethod
    def _reject_boolean_as_number(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        result = validate(value)
        if _contains_boolean(value) and not _contains_boolean(result):
            raise ValueError(f"expected a number, found {str(value).lower()}")
        return result

    def to_dict(self) -> dict[str, Any]:
        """Return the values that differ from the schema's defaults, as JSON types."""
        return self.model_dump(mode="json", exclude_defaults=True, by_alias=True)


class ComponentConfig(ConfigModel):
    """The config of a registered component."""

    kind: str
    """The component's name in its registry."""


def format_error(error: ErrorDetails) -> str:
    """Return a validation error's message with the actual value."""
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] in ("value_error", "missing") or isinstance(error["input"], dict):
        return message
    return f"{message}, found {reprlib.repr(error['input'])}"


def _contains_boolean(value: Any) -> bool:
    return any(isinstance(item, bool) for item in (value if isinstance(value, list) else [value]))
