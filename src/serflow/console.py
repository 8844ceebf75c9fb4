"""Logging and error handling for the command line and for jobs."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from serflow.errors import UserError

PREFIX = "serflow: "
logger = logging.getLogger("serflow")


def configure_logging() -> None:
    """Print serflow's messages to stderr, unless a handler is already installed."""
    if not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(f"{PREFIX}%(message)s"))
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the process with status 1 and no traceback if the user can correct the error."""
    try:
        yield
    except (UserError, OSError) as error:
        logger.error("%s", error)
        sys.exit(1)
