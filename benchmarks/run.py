"""The benchmarks of `make benchmark`. A line gives a figure, and its target in parentheses.

Run them on an idle system. Times drift, so the two terms of a ratio are measured in alternation.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import (
    CORE_COUNT,
    WORKERS,
    Process,
    run_worker,
    time_alternately,
    time_command,
    write_experiment,
)

from serflow.config.loading import load_config
from serflow.corpora.loading import load_corpus
from serflow.storage import read_csv

PYTHON = sys.executable
STEP_CASES = [("gmtcnet", 188), ("timnet", 188), ("srestcn", 128)]


def to_released_command(options, arguments):
    return options.released / ".venv/bin/serflow", *arguments[2:]


def benchmark_overheads(options):
    """What surrounds the training, beside version 0.1."""
    model = {"extends": "mfez_svm"}
    ten_folds = write_experiment("ten", options.emodb, model, protocols=["random10"])
    one_fold = write_experiment("one", options.emodb, model, protocols=["holdout"])
    commands = (PYTHON, *ten_folds), to_released_command(options, ten_folds), (PYTHON, *one_fold)
    ours, released, single = (t.cpu_seconds for t in time_alternately(commands, options.repeats))
    print(f"mfez_svm, ten folds: {ours:.1f} CPU s; {ours / released:.0%} of {released:.1f} s (40%)")
    print(f"  {ours / single:.2f} times the {single:.1f} s of one fold (1.25)")
    for target in ("demo", "figures"):
        arguments = "-m", "serflow", "run", target
        commands = (PYTHON, *arguments), to_released_command(options, arguments)
        ours, released = (t.seconds for t in time_alternately(commands, options.repeats))
        print(f"{target}: {ours:.1f} s; {released / ours:.2f}× as fast as {released:.1f} s (2×)")
    grid = {"protocols": ["random10"], "seeds": list(range(500))}
    many = write_experiment("many", options.emodb, {"extends": "gmtcnet"}, **grid)
    commands = (PYTHON, *many, "-n"), (PYTHON, *many[:2], "--help")
    dry_run, usage = (t.seconds for t in time_alternately(commands, options.repeats))
    print(f"dry run of 5,000 fits: {dry_run:.1f} s (5)\nserflow --help: {usage:.2f} s")


def benchmark_features(options):
    """Whole processes: from EMO-DB's files to HDF5, against a loop over librosa."""
    *command, _, option, path = write_experiment("features", options.emodb, {"extends": "gmtcnet"})
    time_command("features", PYTHON, *command, "results/corpora/emodb.csv", option, path)
    loop = time_command("features", PYTHON, WORKERS, "time_librosa_loop", options.emodb).seconds
    for name in ("mfcc", "mfez"):
        target = f"results/features/emodb/{name}.h5"
        timing = time_command("features", PYTHON, *command, target, option, path)
        print(f"{name} of EMO-DB: {timing.seconds:.1f} s, {timing.cpu_seconds:.1f} CPU s")
    print(f"MFCCs by a loop over librosa: {loop:.1f} s")


def benchmark_steps(options):
    """One fit on each core, against version 0.1 and against the plain network on all cores."""

    def time_on_each_core(python, worker, *case):
        with ThreadPoolExecutor(CORE_COUNT) as pool:
            jobs = [
                pool.submit(run_worker, python, worker, *case, 20, 1) for _ in range(CORE_COUNT)
            ]
        return 1000 * statistics.mean(job.result() for job in jobs)

    for case in STEP_CASES:
        plain = 1000 * run_worker(PYTHON, "time_plain_step", *case, 16)
        ours = time_on_each_core(PYTHON, "time_step", *case)
        released = time_on_each_core(
            options.released / ".venv/bin/python", "time_released_step", *case
        )
        print(
            f"step of {case[0]}: {ours:.0f} ms on each core; version 0.1 {released:.0f} ms; "
            f"plain {plain:.0f} ms on {CORE_COUNT} cores: {plain * CORE_COUNT / ours:.2f}×"
        )


def benchmark_cross_validation(options):
    """EMO-DB's random10 from audio to report, against the plain network's training steps alone."""
    model = {"extends": "gmtcnet", "training": {"epochs": options.epochs}}
    arguments = write_experiment("cv", options.emodb, model, {"gpu": False}, protocols=["random10"])
    ours = Process("cv", PYTHON, *arguments)
    released, steps = Process("released_cv", *to_released_command(options, arguments)), []
    while not (ours.timing and released.timing):
        steps.append(run_worker(PYTHON, "time_plain_step", "gmtcnet", 188, 24))
        for process in (ours, released):
            if not process.timing:
                process.run_for(max(90, options.epochs))
    plain, seconds = statistics.mean(steps) * options.epochs * 9 * 535 / 64, ours.timing.seconds
    print(
        f"random10, {options.epochs} epochs: {seconds:.0f} s in {ours.timing.peak_megabytes:.0f} MB"
    )
    print(f"  version 0.1: {released.timing.seconds:.0f} s")
    print(
        f"  plain: {plain:.0f} s at {1000 * min(steps):.0f} to {1000 * max(steps):.0f} ms a step: "
        f"{plain / seconds:.2f}× (3.2×)"
    )


def benchmark_gpu(options):
    """The same through `serflow run` on a GPU, twice, against the plain network's `fit`."""
    model = {"extends": "gmtcnet", "training": {"epochs": options.epochs}}
    arguments = write_experiment("gpu", options.emodb, model, {"gpu": True}, protocols=["random10"])
    timings = [time_command(name, PYTHON, *arguments) for name in ("gpu1", "gpu2")]
    fits = [json.loads(path.read_text()) for path in Path("gpu1").glob("results/fits/**/*.json")]
    step = statistics.mean(fit["seconds"] for fit in fits) / (8 * options.epochs)
    tables = (
        read_csv(Path(name, "results/experiments/timed/predictions.csv"))
        for name in ("gpu1", "gpu2")
    )
    is_identical = next(tables).equals(next(tables)) and all(
        path.read_bytes() == Path("gpu2", *path.parts[1:]).read_bytes()
        for path in Path("gpu1").glob("results/fits/**/model.npz")
    )
    print(
        f"random10 on {fits[0]['device']}: {timings[0].seconds:.0f} s, {timings[1].seconds:.0f} s"
    )
    print(
        f"  {1000 * step:.2f} ms per step and fit with compilation (0.7); identical: {is_identical}"
    )
    plain = 10 * run_worker(PYTHON, "time_plain_fold", options.plain_folds, options.epochs)
    print(
        f"  plain, from {options.plain_folds} folds: {plain:.0f} s: "
        f"{plain / timings[0].seconds:.1f}× (10×)"
    )


def benchmark_nkululeko(options):
    """eGeMAPS with an SVM, one speaker of EMO-DB left out at a time, from audio to report."""
    arguments = write_experiment("egemaps", options.emodb, {"extends": "egemaps_svm"})
    ours = time_command("egemaps", PYTHON, *arguments).cpu_seconds
    uar = read_csv(Path("egemaps/results/experiments/timed/scores.csv")).uar[0]
    index = load_corpus(
        load_config({"corpora": {"emodb": {"path": options.emodb}}}).corpora["emodb"], "emodb"
    ).index
    Path("peer").mkdir()
    index.rename(columns={"path": "file"})[["file", "emotion", "speaker"]].to_csv(
        "peer/clips.csv", index=False
    )
    Path("peer/peer.ini").write_text(
        "[EXP]\nroot = ./\nname = peer\n"
        "[DATA]\ndatabases = ['emodb']\nemodb = ./clips.csv\nemodb.type = csv\n"
        "emodb.absolute_path = True\nemodb.split_strategy = speaker_split\ntarget = emotion\n"
        "[FEATS]\ntype = ['os']\nscale = standard\n[MODEL]\ntype = svm\nlogo = 10\n"
    )
    command = options.nkululeko, "-m", "nkululeko.nkululeko", "--config", "peer.ini"
    peer = time_command("peer", *command).cpu_seconds
    print(
        f"egemaps_svm: UAR {uar:.1f} in {ours:.1f} CPU s; {ours / peer:.0%} of {peer:.1f} s (50%)"
    )
    print(
        *(
            line
            for line in Path("peer/log.txt").read_text().splitlines()
            if "result" in line.lower()
        ),
        sep="\n",
    )


def main():
    benchmarks = {name[10:]: f for name, f in globals().items() if name.startswith("benchmark_")}
    parser = argparse.ArgumentParser(description=__doc__)
    default_names = ["overheads", "features", "steps", "cross_validation"]
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=default_names)
    parser.add_argument("--emodb", type=Path, help="a copy of EMO-DB; by default it is downloaded")
    parser.add_argument("--released", type=Path, default=".released", help="a checkout of 0.1")
    parser.add_argument("--nkululeko", type=Path, default=PYTHON, help="a Python that has it")
    parser.add_argument("--repeats", type=int, default=2, help="of the overheads")
    parser.add_argument("--epochs", type=int, default=300, help="of the cross-validations")
    parser.add_argument("--plain-folds", type=int, default=10, help="to time on the GPU")
    options = parser.parse_args()
    if not options.emodb:
        subprocess.run([PYTHON, "-m", "serflow", "run", "results/corpora/emodb.csv"], check=True)
        options.emodb = Path("data/downloads/emodb.zip")
    for name in ("emodb", "released", "nkululeko"):
        setattr(options, name, getattr(options, name).absolute())
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for name in options.only:
            benchmarks[name](options)


if __name__ == "__main__":
    main()
