"""The commands `serflow predict` and `serflow card`. They import only what the model needs."""

import csv
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from serflow.errors import UserError, raise_if_problems

if TYPE_CHECKING:
    from serflow.predict.recognizer import Row
    from serflow.predict.sources import Recording
    from serflow.storage.bundles import Bundle

MODEL_HELP = "general, emodb, a model bundle, or a file from `serflow export`."
NetworkFile = Annotated[Path | None, typer.Option(help="The Python file of a custom network.")]
FeaturesFile = Annotated[Path | None, typer.Option(help="The Python file of custom features.")]
_MAX_THREAD_COUNT = 8


def predict_emotions(
    recordings: Annotated[
        list[Path], typer.Argument(help="Audio files, directories, zips, or - for stdin.")
    ],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "general",
    classes: Annotated[
        str | None, typer.Option(help="The classes to choose among, separated by commas.")
    ] = None,
    timeline: Annotated[
        bool, typer.Option("--timeline", help="A row for each window of a few seconds.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the timeline into this PNG, PDF or SVG file.")
    ] = None,
    network: NetworkFile = None,
    features: FeaturesFile = None,
) -> None:
    """Write each recording's emotion and probabilities to stdout as CSV."""
    from tqdm import tqdm

    from serflow.predict import Recognizer

    if plot and not (timeline and plot.suffix.lower() in (".png", ".pdf", ".svg")):
        raise UserError(f"--plot {plot}: expected --timeline, and a name in .png, .pdf or .svg")
    names = None if classes is None else [name.strip() for name in classes.split(",")]
    recognizer = Recognizer(
        prepare_model(model),
        network,
        features,
        classes=names,
        report_progress=lambda seconds: progress.update(seconds),
    )
    found, problems = _find_recordings(recordings)
    thread_count = min(os.cpu_count() or 1, _MAX_THREAD_COUNT)
    plotted_rows, needs_header = [], True
    bar_format = "{desc}{n:,.0f} s of audio in {elapsed}"
    with tqdm(bar_format=bar_format, leave=False, disable=None, ncols=79, nrows=2) as progress:
        finished_count = 0
        for result in recognizer.predict_recordings(found, timeline, thread_count):
            if isinstance(result, UserError):
                problems.append(str(result))
                continue
            finished_count += not result.get("start")
            progress.set_description(f"Recording {finished_count} of {len(found)}", refresh=False)
            with tqdm.external_write_mode():
                _write_row(result, needs_header)
            needs_header = False
            if plot:
                plotted_rows.append(result)
    if plot and plotted_rows:
        _plot_rows(plotted_rows, plot)
    raise_if_problems("not predicted", problems)


def print_card(model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "general") -> None:
    """Print what a model was trained on, and its scores on unseen speakers and corpora."""
    from serflow.predict.model import read_card

    print(read_card(model))


def prepare_model(model: str, backend: str = "auto") -> "Bundle | Path":
    """Return an exported file's path, or a bundle, with Keras loaded if it is a network."""
    from serflow.predict.model import is_exported, locate_model

    if is_exported(path := locate_model(model)):
        return path
    from serflow.config.loading import load_config
    from serflow.pipeline.devices import initialize_device
    from serflow.storage.bundles import Bundle

    bundle = Bundle.load(path)
    if bundle.metadata.spec.model.network_training:
        compute = load_config({"compute": {"gpu": False, "backend": backend}}).compute
        initialize_device(compute, thread_count=1)
    return bundle


def _find_recordings(paths: list[Path]) -> tuple[list["Recording"], list[str]]:
    from serflow.predict.sources import Recording, list_recordings

    recordings, problems = list[Recording](), []
    for path in paths:
        try:
            is_stdin = str(path) == "-"
            recordings += [Recording("-", sys.stdin.buffer)] if is_stdin else list_recordings(path)
        except UserError as error:
            problems.append(str(error))
    return recordings, problems


def _write_row(row: "Row", needs_header: bool) -> None:
    """The format is that of `serflow.storage.to_csv`, without the import of pandas."""
    from serflow.storage.tables import escape_formula

    def format_value(value: Any) -> str:
        if isinstance(value, str):
            return escape_formula(value)
        return "" if math.isnan(value) else f"{value:.6g}"

    writer = csv.writer(sys.stdout, lineterminator="\n")
    if needs_header:
        writer.writerow(row)
    writer.writerow(map(format_value, row.values()))
    sys.stdout.flush()


def _plot_rows(rows: list["Row"], path: Path) -> None:
    import pandas as pd

    from serflow.report.timeline import plot_timelines

    table = pd.DataFrame(rows)
    plot_timelines([part for _, part in table.groupby((table.start == 0).cumsum())], path)
