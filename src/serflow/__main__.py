"""`python -m serflow` is the command `serflow`."""

from serflow.cli import main

main()
