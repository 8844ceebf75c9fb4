"""The locations of the files that are installed with the package."""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent
# A wheel has the workflow inside the package; a checkout has it at the top level.
_IS_WHEEL = (PACKAGE_DIRECTORY / "Snakefile").exists()
WORKFLOW_DIRECTORY = PACKAGE_DIRECTORY if _IS_WHEEL else PACKAGE_DIRECTORY.parents[1]
CONFIG_DIRECTORY = WORKFLOW_DIRECTORY / "config"
SNAKEFILE = str(WORKFLOW_DIRECTORY / "Snakefile")
