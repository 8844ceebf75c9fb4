import os
import resource
import signal
import subprocess

from helpers import (
    SERFLOW,
    SLOW_MODELS,
    SVM_MODELS,
    build_overrides,
    read_predictions_text,
    read_provenance_json,
    run_mine,
    wait_until,
    write_config,
)

from serflow.config.loading import load_config
from serflow.pipeline.fit_locks import FitLock
from serflow.pipeline.plan import Plan
from serflow.pipeline.status import format_status
from serflow.storage.specs import Run

FIT = "results/fits/calls/slow/holdout/seed0/fold0"


def interrupt_run(directory, signal_number, inspect_run=lambda: None):
    """Start a run, and signal all its processes once the fit has saved a new checkpoint."""

    def list_checkpoints():
        paths = directory.glob("results/.checkpoints/*/[!.]*")
        return {(path, path.stat().st_mtime_ns) for path in paths}

    def restore_sigint_handler():  # a script's background jobs, like these tests, ignore it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    checkpoints = list_checkpoints()
    command = [SERFLOW, "run", "mine", "--configfile", "mine.yaml", "--cores", "1"]
    options = {"start_new_session": True, "preexec_fn": restore_sigint_handler}
    with subprocess.Popen(command, cwd=directory, **options) as process:
        wait_until(lambda: list_checkpoints() - checkpoints or process.poll() is not None)
        inspect_run()
        os.killpg(process.pid, signal_number)
    assert not (directory / FIT / "provenance.json").exists()


def test_sigint_and_sigkill_end_in_the_uninterrupted_predictions(tmp_path, manifest, monkeypatch):
    for directory in (tmp_path, tmp_path / "uninterrupted"):
        write_config(directory, manifest, SLOW_MODELS)
    monkeypatch.chdir(tmp_path)
    plan, statuses = Plan(load_config(build_overrides(manifest, SLOW_MODELS))), []
    format_status(plan, "mine")  # indexes the corpus, so that the next call is quick
    interrupt_run(tmp_path, signal.SIGINT, lambda: statuses.append(format_status(plan, "mine")))
    interrupt_run(tmp_path, signal.SIGKILL)
    assert "1 running" in statuses[0]
    wait_until(lambda: "1 remaining" in format_status(plan, "mine"))
    (partial_path := tmp_path / "results/features/calls/.1234.partial.mfcc.h5").touch()
    run_mine(tmp_path, "--cores", "1")
    assert read_provenance_json(tmp_path / FIT)["resumed"] == 2
    assert not partial_path.exists()
    assert not [*tmp_path.glob("results/.checkpoints/*")]
    run_mine(tmp_path / "uninterrupted", "--cores", "1")
    assert read_predictions_text(tmp_path) == read_predictions_text(tmp_path / "uninterrupted")


def test_other_settings_have_another_checkpoint_directory(tmp_path, manifest, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directories = set()
    for epochs in (2, 2, 3):
        models = {"slow": SLOW_MODELS["slow"] | {"training": {"epochs": epochs}}}
        plan = Plan(load_config(build_overrides(manifest, models)))
        directories.add(FitLock(plan.build_run_spec(Run("calls", "slow", "holdout", 0))).directory)
    assert len(directories) == 2


def test_a_failed_write_leaves_no_partial_file(tmp_path, manifest):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    write_config(tmp_path, manifest, {"svm": SVM_MODELS["svm"] | {"features": "mfcc"}})
    assert "File too large" in run_mine(tmp_path, fails=True, preexec_fn=limit_file_size).stderr
    assert not [path for path in tmp_path.glob("results/features/**/*") if path.is_file()]
