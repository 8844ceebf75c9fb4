"""Run and time whole commands, for the benchmarks in run.py."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

CORE_COUNT = len(os.sched_getaffinity(0))
WORKERS = Path(__file__).with_name("workers.py")


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    """Of the largest process."""


class Process:
    """A command in its own directory, which runs only while it is being timed."""

    def __init__(self, directory, *command):
        self._directory, self._command = Path(directory), [*map(str, command)]
        self._process, self._seconds, self.timing = None, 0.0, None

    def run_for(self, timeout_seconds=None):
        """Start or continue the command, and pause it after `timeout_seconds`."""
        start = time.perf_counter()
        if self._process:
            os.killpg(self._process.pid, signal.SIGCONT)
        else:
            self._directory.mkdir(exist_ok=True)
            with (self._directory / "log.txt").open("w") as log:
                options = {"stdout": log, "stderr": log, "start_new_session": True}
                self._process = subprocess.Popen(self._command, cwd=self._directory, **options)
        while not (result := os.wait4(self._process.pid, os.WNOHANG if timeout_seconds else 0))[0]:
            if time.perf_counter() - start > timeout_seconds:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGSTOP)
                self._seconds += time.perf_counter() - start
                return
            time.sleep(0.05)
        _, status, usage = result
        self._process.returncode = status
        if status:
            sys.exit((self._directory / "log.txt").read_text())
        seconds = self._seconds + time.perf_counter() - start
        self.timing = Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def time_command(directory, *command):
    process = Process(directory, *command)
    process.run_for()
    return process.timing


def time_alternately(commands, repeat_count):
    """Return each command's fastest run in an empty directory. The first run fills the caches."""
    rounds = [
        [time_command(tempfile.mkdtemp(dir="."), *command) for command in commands]
        for _ in range(repeat_count)
    ]
    return [min(timings) for timings in zip(*rounds, strict=True)]


def run_worker(python, *arguments):
    """Return the number that a function of workers.py prints in a process of its own."""
    command = [*map(str, [python, WORKERS, *arguments])]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def write_experiment(name, emodb, model, compute=None, **experiment):
    """Write a config with the experiment `timed`, and return the arguments that run it."""
    config = {
        "corpora": {"emodb": {"path": str(emodb)}},
        "compute": compute or {},
        "models": {"variant": model},
        "experiments": {"timed": {"corpora": ["emodb"], "models": ["variant"], **experiment}},
    }
    path = Path(f"{name}.yaml").resolve()
    path.write_text(yaml.safe_dump(config))
    return "-m", "serflow", "run", "timed", "--configfile", path
