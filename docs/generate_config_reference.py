"""Write config-reference.md from the schema: its types, defaults and attribute docstrings."""

import ast
import inspect
import json
import textwrap
import types
import typing
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from serflow.config import condition, corpus, experiment, model, schema
from serflow.config.loading import load_config
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS, SPLITTERS

PATH = Path(__file__).with_name("config-reference.md")
INTRODUCTION = """# Config reference

Every key of the config, generated from the schema by `make docs`.
[Configuration](../config/README.md) explains how files merge. Every named entry also takes
`extends`, the entry that it starts from. A list with one item can be that item alone.
"""
TYPE_NAMES = {
    int: "integer",
    float: "number",
    str: "text",
    bool: "boolean",
    Path: "path",
    typing.Any: "any",
}


def read_descriptions(config_type):
    descriptions = {}
    for base in reversed(config_type.__mro__):
        if base.__module__.startswith("serflow"):
            statements = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body
            for field, text in pairwise(statements):
                if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                    descriptions[field.target.id] = " ".join(text.value.value.split())
    return descriptions


def format_type(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return format_type(arguments[0])
    if origin is typing.Literal:
        return " or ".join(f"`{value}`" for value in arguments)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(format_type(item) for item in arguments if item is not type(None))
    if origin is list:
        return f"list of {format_type(arguments[0])}"
    is_mapping = origin is dict or (
        isinstance(annotation, type) and issubclass(annotation, BaseModel)
    )
    return "mapping" if is_mapping else TYPE_NAMES[annotation]


def format_default(name, field, defaults):
    if field.is_required() and name not in defaults:
        return "required"
    value = defaults.get(name, field.default)
    if isinstance(value, dict) and value:
        return "built-in entries"
    return "" if value in (None, "", [], {}) else f"`{json.dumps(value)}`".replace('"', "")


def format_section(title, config_type, defaults=None, omitted=("kind",)):
    descriptions = read_descriptions(config_type)
    rows = [
        f"| `{name}` | {format_type(field.annotation)} | "
        f"{format_default(name, field, defaults or {})} | {descriptions[name]} |\n"
        for name, field in config_type.model_fields.items()
        if name not in omitted
    ]
    header = "| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |\n"
    return f"{title}\n\n" + (header + "".join(rows) if rows else "No other keys.\n")


def format_kinds(registry, omitted=("kind",)):
    for kind in registry.kinds:
        yield format_section(f"### `kind: {kind}`", registry.load(kind).config_type, None, omitted)


def format_reference():
    defaults = load_config().to_dict()
    sections = [
        INTRODUCTION,
        format_section("## Top level", schema.Config, defaults),
        format_section("## `compute`", schema.ComputeConfig, defaults["compute"]),
        format_section("## `corpora.<name>`", corpus.CorpusConfig),
        format_section("## `protocols.<name>`", corpus.SplitterConfig, omitted=()),
        *format_kinds(SPLITTERS, omitted=("kind", "display_name")),
        "## `features.<name>`\n",
        *format_kinds(FEATURE_EXTRACTORS),
        format_section("## `models.<name>`", model.ModelConfig),
        "## `models.<name>.network`\n",
        *format_kinds(ESTIMATORS),
        format_section("## `models.<name>.training`", model.TrainingConfig),
        "An estimator without epochs takes only `class_weight`.\n",
        format_section("### `loss`", model.LossConfig),
        format_section("## `models.<name>.search_options`", model.SearchOptionsConfig),
        format_section("## `conditions.<name>`", condition.ConditionConfig),
        format_section("## `experiments.<name>`", experiment.ExperimentConfig),
        format_section("## `affect`", experiment.AffectConfig, defaults["affect"]),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    PATH.write_text(format_reference())
