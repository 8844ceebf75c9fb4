"""The command line."""

import sys
from typing import Annotated

import typer

from serflow.commands import experiments, export, index, predict
from serflow.console import configure_logging, exit_on_error

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("run", context_settings={"ignore_unknown_options": True})(experiments.run_target)
app.command("status", context_settings={"allow_extra_args": True})(experiments.print_status)
app.command("list", context_settings={"allow_extra_args": True})(experiments.list_entries)
app.command("index")(index.index_corpus)
app.command("predict")(predict.predict_emotions)
app.command("card")(predict.print_card)
app.command("export")(export.export_model)


@app.callback(invoke_without_command=True)
def print_version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Speech emotion recognition experiments, from audio to a paper's figures."""
    if version:
        from importlib import metadata

        print(f"serflow {metadata.version('serflow')}")
        raise typer.Exit


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    configure_logging()
    with exit_on_error():
        app()
