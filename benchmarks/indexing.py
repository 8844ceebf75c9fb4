"""Measure the CPU time and peak memory of indexing a large corpus.

Usage: python benchmarks/indexing.py DIRECTORY [--clip-count 50000] [--seconds 3]

DIRECTORY gets generated clips and the cache. Each measurement is a new process, with its imports.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

SAMPLE_RATE = 16_000
LOAD_CORPUS = """
from pathlib import Path
from serflow.config.corpus import CorpusConfig
from serflow.corpora.loading import load_corpus

load_corpus(CorpusConfig(path="clips.csv"), cache_directory=Path("index_cache"))
"""


def generate_clips(directory: Path, clip_count: int, seconds: float) -> None:
    """Write distinct clips of noise, and clips.csv."""
    (directory / "audio").mkdir(parents=True, exist_ok=True)
    rows = ["path,emotion,speaker"]
    for number in range(clip_count):
        rows.append(f"audio/{number}.wav,class{number % 7},speaker{number % 100}")
        if not (path := directory / f"audio/{number}.wav").exists():
            rng = np.random.default_rng(number)
            samples = rng.integers(-8000, 8000, round(seconds * SAMPLE_RATE), np.int16)
            soundfile.write(path, samples, SAMPLE_RATE)
    (directory / "clips.csv").write_text("\n".join(rows) + "\n")


def measure_process(label: str, code: str, directory: Path) -> None:
    """Run the Python source `code` in `directory`, and print its CPU time and peak memory."""
    process = subprocess.Popen([sys.executable, "-c", code], cwd=directory)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label}: the process failed")
    print(f"{label}: {usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--clip-count", type=int, default=50_000)
    parser.add_argument("--seconds", type=float, default=3)
    arguments = parser.parse_args()
    generate_clips(arguments.directory, arguments.clip_count, arguments.seconds)
    shutil.rmtree(arguments.directory / "index_cache", ignore_errors=True)
    measure_process("first run", LOAD_CORPUS, arguments.directory)
    measure_process("second run", LOAD_CORPUS, arguments.directory)
    (arguments.directory / "audio/0.wav").touch()
    measure_process("one file touched", LOAD_CORPUS, arguments.directory)
