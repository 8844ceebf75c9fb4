"""`serflow run`: start Snakemake, and show one progress display in place of its output."""

import argparse
import re
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from serflow.console import PREFIX
from serflow.errors import UserError, format_unknown_name
from serflow.package_data import SNAKEFILE, WORKFLOW_DIRECTORY
from serflow.pipeline.progress_display import ProgressDisplay

START_MESSAGE, END_MESSAGE = "logs are in ", "all jobs have finished"
_CORE_OPTIONS = "-c", "--cores", "-j", "--jobs", "--profile", "-e", "--executor"
_SLURM_PROFILE = str(WORKFLOW_DIRECTORY / "profiles/slurm")
_TAIL_LINE_COUNT = 25


def build_command(arguments: list[str]) -> list[str]:
    """Return Snakemake's command line: all cores by default, and `slurm` as a profile's name."""
    from serflow.config.files import read_config_files

    parser = argparse.ArgumentParser("serflow run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="append", type=Path)
    parser.add_argument("--profile", action="append", default=[])
    options, others = parser.parse_known_args(arguments)
    # serflow prints absolute paths, and the rules match relative ones.
    others = [re.sub(f"^{re.escape(str(Path.cwd()))}/(?=results/)", "", word) for word in others]
    paths, *later = options.configfile or [[]]
    if later:
        raise UserError("a second --configfile would replace the first; write --configfile A B")
    if paths := [str(path) for path in paths if read_config_files([path])]:  # not the empty ones
        others += ["--configfile", *paths]
    for profile in options.profile:
        others += ["--profile", _SLURM_PROFILE if profile == "slurm" else profile]
    if not any(word.startswith(_CORE_OPTIONS) for word in others):
        others += ["--cores", "all"]
    return [sys.executable, "-P", "-m", "snakemake", "--snakefile", SNAKEFILE, *others]


def run_workflow(arguments: list[str], is_verbose: bool = False) -> int:
    """Run Snakemake with `arguments`, and return its exit status."""
    command, stderr = build_command(arguments), None if is_verbose else subprocess.PIPE
    output, signals = _OutputFilter(), []
    with subprocess.Popen(command, stderr=stderr, text=True, errors="replace") as process:

        def handle_signal(number: int, _: object) -> None:
            signals.append(number)
            if number != signal.SIGINT:  # the terminal sends that one to Snakemake too
                process.send_signal(number)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, handle_signal)
        output.consume_lines(process.stderr or ())
    if signals and process.returncode:
        raise UserError("interrupted; run the same command again to resume")
    output.print_outcome(process.returncode, arguments)
    return process.returncode


class _OutputFilter:
    """Passes serflow's messages on, and writes Snakemake's to a log once jobs start."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._log_path: Path | None = None

    def consume_lines(self, lines: Iterable[str]) -> None:
        is_message, log_file = False, None
        with ExitStack() as log_stack, ExitStack() as display_stack:
            for line in lines:
                is_message = line.startswith(PREFIX) or (is_message and line.startswith("  "))
                if line.startswith(PREFIX + START_MESSAGE):
                    directory = Path(line.removeprefix(PREFIX + START_MESSAGE).rstrip("\n"))
                    directory.mkdir(parents=True, exist_ok=True)
                    self._log_path = directory / "snakemake.log"
                    log_file = log_stack.enter_context(self._log_path.open("w", buffering=1))
                    log_file.writelines(self._lines)
                    display_stack.enter_context(ProgressDisplay(directory))
                elif line.startswith(PREFIX + END_MESSAGE):
                    display_stack.close()  # before the report's path is printed
                elif is_message:
                    ProgressDisplay.write_line(line)
                else:
                    self._lines.append(line)
                if log_file:
                    log_file.write(line)

    def print_outcome(self, status: int, arguments: list[str]) -> None:
        """Print Snakemake's output if no job started, or if no job explains a failure."""
        if self._log_path and status:
            has_cause = any(self._log_path.parent.glob("*/*.error"))
            sys.stderr.writelines([] if has_cause else self._lines[-_TAIL_LINE_COUNT:])
            raise UserError(f"the run failed; Snakemake's log is {self._log_path}")
        output = "".join(self._lines).rpartition("Building DAG of jobs...\n")[2]
        if status and (match := re.search(r"No rule to produce ([^/\s]+) ", output)):
            raise UserError(format_unknown_name("target", match[1], _list_targets(arguments)))
        is_explained = status and not re.search("Error|Exception|error:|Lints for", output)
        if not (self._log_path or is_explained):
            sys.stderr.write(output)


def _list_targets(arguments: list[str]) -> list[str]:
    command = [*build_command(arguments), "--list-target-rules"]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()
