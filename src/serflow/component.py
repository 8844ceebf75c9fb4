"""What feature extractors and estimators have in common."""

from abc import ABC, abstractmethod
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from serflow.errors import UserError

ConfigT = TypeVar("ConfigT")


class Component(ABC, Generic[ConfigT]):
    """A registered implementation with its config. Constructing one imports and loads nothing.

    Attributes
    ----------
    config_type
        The pydantic model that validates its entry in the config.
    citation
        A BibTeX entry for reports.
    required_packages, extra
        The optional packages that it imports, and the extra of serflow that installs them.
    """

    config_type: ClassVar[type[Any]]
    citation: ClassVar[str] = ""
    required_packages: ClassVar[tuple[str, ...]] = ()
    extra: ClassVar[str] = ""

    def __init__(self, config: ConfigT) -> None:
        self.config = config

    @abstractmethod
    def format_description(self) -> str:
        """Return a noun phrase for the methods text."""

    def get_citation(self) -> str:
        """Return the BibTeX entries for this config; by default `citation`."""
        return self.citation

    @property
    def user_file(self) -> Path | None:
        """The user's Python file that this component runs, if any."""
        return getattr(self.config, "file", None)

    def check_packages(self) -> None:
        """Raise a `UserError` if a required package is not installed."""
        if missing := [name for name in self.required_packages if not find_spec(name)]:
            raise UserError(
                f"{self.format_description()} requires {' and '.join(missing)}: "
                f'install the extra with pip install "/path/to/serflow[{self.extra}]"'
            )
