"""One progress bar for all jobs of an invocation, computed from the files beside their logs."""

import json
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from serflow.console import PREFIX

_TERMINAL_SECONDS, _FILE_SECONDS = 0.5, 60  # between updates
_STAGES = {
    "index_corpus": "preparing corpora",
    "download_encoder": "downloading an encoder",
    "extract_features": "extracting features",
    "fit": "training",
    "test_model": "testing",
    "interpret": "interpreting",
    "write_report": "writing the report",
    "update_reference": "updating the reference",
}


class ProgressDisplay:
    """Shows the finished fits, the running stages, and the time left for training."""

    def __init__(self, directory: Path) -> None:
        self._headers = {}
        for path in sorted(directory.glob("*/*.jsonl")):
            with path.open("rb") as file:  # parsed without pydantic, so that it starts quickly
                self._headers[path] = json.loads(file.readline())
        self._is_terminal, self._stop_event = sys.stderr.isatty(), threading.Event()
        self._thread = threading.Thread(target=self._update_until_stopped, daemon=True)
        self._first_progress: tuple[float, float] | None = None
        bar_format = "{percentage:3.0f}%|{bar:20}| {desc}"
        self._bar = tqdm(total=1, bar_format=bar_format, disable=not self._is_terminal, leave=False)
        self._start = self._printed_time = time.monotonic()

    @staticmethod
    def write_line(line: str) -> None:
        tqdm.write(line, file=sys.stderr, end="")

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()
        self._thread.join()
        self._bar.close()
        self._print_text(self._measure_progress()[1])

    def _update_until_stopped(self) -> None:
        while not self._stop_event.wait(_TERMINAL_SECONDS):
            self._bar.n, text = self._measure_progress()
            self._bar.set_description_str(text)
            if not self._is_terminal and time.monotonic() - self._printed_time > _FILE_SECONDS:
                self._print_text(text)

    def _print_text(self, text: str) -> None:
        self._printed_time = time.monotonic()
        self.write_line(f"{PREFIX}{text}\n")

    def _measure_progress(self) -> tuple[float, str]:
        """Return the completed fraction of the estimated training time, and a description."""
        finished_count, completed_seconds, stages = 0, 0.0, {}
        for path, header in self._headers.items():
            progress = {"finished_count": header["fit_count"], "completed_fraction": 1}
            if not path.with_suffix(".done").exists():
                progress = {"finished_count": 0, "completed_fraction": 0}
                with suppress(OSError, ValueError):
                    progress = json.loads(path.with_suffix(".progress").read_bytes())
                if path.with_suffix(".log").exists() and not path.with_suffix(".error").exists():
                    stages[_STAGES[path.parent.name]] = True
            finished_count += progress["finished_count"]
            completed_seconds += progress["completed_fraction"] * header["estimated_seconds"]
        fit_count = sum(header["fit_count"] for header in self._headers.values())
        total_seconds = sum(header["estimated_seconds"] for header in self._headers.values())
        fraction, now = completed_seconds / (total_seconds or 1), time.monotonic()
        parts = [f"{finished_count} of {fit_count} fits done"] if fit_count else []
        parts.append(f"{tqdm.format_interval(now - self._start)} elapsed")
        if fraction and not self._first_progress:
            self._first_progress = now, fraction  # starting and compiling predict nothing
        if self._first_progress and self._first_progress[1] < fraction < 1:
            rate = (fraction - self._first_progress[1]) / (now - self._first_progress[0])
            parts.append(f"{tqdm.format_interval((1 - fraction) / rate)} left")
        return min(fraction, 1), ", ".join([*parts, *stages])
