"""Speech emotion recognition experiments, from audio to a paper's figures."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serflow.api import Results, load_results, run_experiment
    from serflow.errors import UserError
    from serflow.package_data import SNAKEFILE
    from serflow.predict import Recognizer

__all__ = ["SNAKEFILE", "Recognizer", "Results", "UserError", "load_results", "run_experiment"]
_MODULES = {"SNAKEFILE": "package_data", "Recognizer": "predict", "UserError": "errors"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line and jobs start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'serflow' has no attribute {name!r}")
    return resolve_name(f"serflow.{_MODULES.get(name, 'api')}:{name}")
