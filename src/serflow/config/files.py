"""Read config files, and reject the YAML that would silently mean something else."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from serflow.config.inheritance import merge_values
from serflow.errors import UserError, raise_if_problems

MAX_NODE_COUNT = 100_000


def read_config_files(paths: Iterable[Path]) -> dict[str, Any]:
    """Return the merged content of YAML or JSON files. Later files take precedence."""
    overrides: dict[str, Any] = {}
    for path in paths:
        overrides = merge_values(overrides, _read_config_file(Path(path)))
    return overrides


def _read_config_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"{path}: no such config file. A target goes before --configfile.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        raise_if_problems(path, list(_find_problems(yaml.compose(text, yaml.SafeLoader))))
        values = yaml.safe_load(text)
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: expected UTF-8 text") from error
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>", ', "").split())
        raise UserError(f"{path}: not valid YAML: {reason}") from error
    if values is not None and not isinstance(values, dict):
        raise UserError(f"{path}: expected keys and values, found {type(values).__name__}")
    return values or {}


def _find_problems(root: yaml.Node | None) -> Iterator[str]:
    pending, visited = [root] if root else [], set()
    for node in pending:  # grows, and counts each use of an alias
        if len(pending) > MAX_NODE_COUNT:
            yield f"expands to more than the limit of {MAX_NODE_COUNT:,} values"
            return
        if isinstance(node, yaml.MappingNode):
            pending += [child for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value
        if node not in visited:
            visited.add(node)
            yield from _check_node(node)


def _check_node(node: yaml.Node) -> Iterator[str]:
    if isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            name, line = key.value, key.start_mark.line + 1
            if name in lines:  # YAML would drop everything under the first
                yield f"the key {name!r} is on line {lines[name]} and again on line {line}"
            lines[name] = line
    elif node.tag.endswith(":int") and re.fullmatch(r"0+[1-7][0-7]+", node.value):
        yield (
            f"line {node.start_mark.line + 1}: YAML reads {node.value} as the octal number "
            f"{int(node.value, 8)}; write {int(node.value)}, or '{node.value}' in quotes"
        )
