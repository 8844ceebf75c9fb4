"""Python files of the user: custom networks, feature functions and losses."""

import ast
import os
import runpy
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from serflow.errors import UserError, format_unknown_name

_user_module_paths: dict[str, Path] = {}


def load_user_function(path: Path, name: str) -> Callable[..., Any]:
    """Run the file at `path`, and return its function `name`.

    The file can import the modules beside it at any time, as when Python runs it. They replace
    the modules with the same names that a file in another directory has imported.
    """
    directory = path.resolve().parent
    if sys.path[:1] != [str(directory)]:
        sys.path.insert(0, str(directory))
    for module_path in find_local_imports(path):
        parts = Path(os.path.relpath(module_path, directory)).with_suffix("").parts
        module_name = ".".join(parts).removesuffix(".__init__")
        if _user_module_paths.get(module_name, module_path) != module_path:
            sys.modules.pop(module_name, None)
        _user_module_paths[module_name] = module_path
    namespace = runpy.run_path(str(path))
    functions = [key for key, value in namespace.items() if callable(value)]
    if name not in functions:
        raise UserError(f"{path}: {format_unknown_name('function', name, functions)}")
    return namespace[name]


def find_local_imports(path: Path) -> list[Path]:
    """Return the modules beside `path` that it imports, directly or through each other.

    Raises
    ------
    UserError
        If one of the files is missing or has a syntax error.
    """
    paths = [path := path.resolve()]
    for current in paths:  # grows
        for directory, parts in _list_imports(current, path.parent):
            prefixes = (directory.joinpath(*parts[: count + 1]) for count in range(len(parts)))
            for prefix in prefixes:
                for candidate in (Path(f"{prefix}.py"), prefix / "__init__.py"):
                    if candidate.is_file() and candidate not in paths:
                        paths.append(candidate)
    return paths[1:]


def _list_imports(path: Path, root: Path) -> Iterator[tuple[Path, list[str]]]:
    try:
        tree = ast.parse(path.read_bytes(), path)
    except (OSError, SyntaxError) as error:
        raise UserError(f"{path}: {error}") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((root, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            directory = path.resolve().parents[node.level - 1] if node.level else root
            package = node.module.split(".") if node.module else []
            yield from ((directory, [*package, alias.name]) for alias in node.names)
