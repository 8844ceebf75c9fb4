"""Run experiments and read their results from Python."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from serflow.console import PREFIX
from serflow.errors import UserError
from serflow.pipeline.layout import get_experiment_directory
from serflow.storage.tables import read_csv


@dataclass(frozen=True)
class Results:
    """The outputs of an experiment.

    Attributes
    ----------
    scores
        One row per corpus, model, protocol, selection, seed and condition, in percent.
    predictions
        One row per test clip of each of those, with the probability `p_<emotion>` of each class.
    curves
        One row per fit and epoch, with the loss and the accuracy of each partition.
    report_path
        The HTML page.
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    curves: pd.DataFrame
    report_path: Path


def run_experiment(
    name: str,
    config: Mapping[str, Any] | Path | str | None = None,
    *,
    directory: Path | str = ".",
    cores: int | None = None,
) -> Results:
    """Run what is stale of an experiment in a child process, and return its results.

    Parameters
    ----------
    name
        The experiment, as for `serflow run`.
    config
        A YAML file, or its content as a mapping.
    directory
        The working directory of the run, which has `results/`. Paths in the config start there.
    cores
        By default all.

    Raises
    ------
    UserError
        With the cause, if the config or a corpus is invalid, or a job fails.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        if isinstance(config, Path | str):
            path = Path(config).resolve()
        else:
            path = Path(temporary_directory, "config.yaml")
            text = json.dumps(dict(config or {}), default=str, ensure_ascii=False)
            path.write_text(text, encoding="utf-8")
        options = ["--configfile", str(path), "--cores", str(cores or "all")]
        command = [sys.executable, "-P", "-m", "serflow", "run", name, *options]
        pipes: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=directory, text=True, **pipes) as process:
            try:
                lines = [_forward_line(line) for line in process.stderr or ()]
            except KeyboardInterrupt:  # a notebook interrupts only its own process
                process.terminate()
                raise
    if process.returncode:
        raise UserError("".join(line.removeprefix(PREFIX) for line in lines).strip())
    return load_results(directory / get_experiment_directory(name))


def load_results(directory: Path | str) -> Results:
    """Read an experiment's directory, such as "results/experiments/first"."""
    directory = Path(directory)
    if not (directory / "scores.csv").exists():
        raise UserError(f"{directory}: expected an experiment's directory with scores.csv")
    columns = pd.read_csv(directory / "predictions.csv", nrows=0).columns
    text_columns = [c for c in columns if c not in ("seed", "fold") and not c.startswith("p_")]
    has_curves = (directory / "curves.csv").exists()
    return Results(
        read_csv(directory / "scores.csv"),
        read_csv(directory / "predictions.csv", text_columns),
        read_csv(directory / "curves.csv") if has_curves else pd.DataFrame(),
        directory / "report.html",
    )


def _forward_line(line: str) -> str:
    if line.startswith((PREFIX, "  ")):
        sys.stderr.write(line)
    return line
