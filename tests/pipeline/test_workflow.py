"""The pipeline through Snakemake, as users run it."""

import re
import shutil
import sys

import numpy as np
import pytest
import soundfile
import yaml
from helpers import (
    MINIMAL_MODEL_CONFIG,
    ROOT,
    SERFLOW,
    SVM_MODELS,
    build_overrides,
    run_command,
    run_mine,
    write_config,
    write_noise,
)
from pipeline_helpers import run_jobs

from serflow.config.references import RULE_NAMES
from serflow.storage import read_csv, write_csv

SNAKEMAKE = sys.executable, "-m", "snakemake"
FIT = "results/fits/calls/svm/speakers/seed0/fold{}"


def list_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.glob("results/fits/**/*.json")}


def test_the_demo_writes_a_self_contained_report(tmp_path):
    result = run_command(
        *SNAKEMAKE, "--snakefile", ROOT / "Snakefile", "--cores", "2", cwd=tmp_path
    )
    directory = tmp_path / "results/experiments/demo"
    assert result.stdout.splitlines()[-1] == str(directory / "report.html")
    figures = {path.name for path in directory.glob("figures/*")}
    for name in ("speakers_confusion_tiny_speakers", "speakers_speakers_tiny_speakers"):
        assert {f"demo_{name}.pdf", f"demo_{name}.png"} <= figures
    assert {"demo_ablation_entropy.png", "demo_ablation_projections_synthetic.png"} <= figures
    assert 35 < read_csv(directory / "scores.csv").war.min() < 100
    assert not re.search(r'(src|href)="(?!data:|#)', (directory / "report.html").read_text())
    assert "Nothing to be done" in run_command(SERFLOW, "run", cwd=tmp_path).stderr
    run_command(SERFLOW, "run", "demo", "--report", "snakemake.html", cwd=tmp_path)
    assert "demo_speakers_scores" in (tmp_path / "snakemake.html").read_text()


def test_a_file_is_a_target_and_is_rebuilt_when_stale_or_forced(tmp_path, manifest):
    write_config(tmp_path, manifest, SVM_MODELS, protocols=["speakers"])
    target = f"{FIT.format(2)}/model.npz"
    run_mine(tmp_path, target=tmp_path / target)
    first_times = list_modification_times(tmp_path)
    assert [path.parent.name for path in first_times] == ["fold2"]

    shutil.rmtree(tmp_path / ".snakemake")
    changed_models = {"svm": {"extends": "mfez_svm", "network": {"c": 1}}}
    write_config(tmp_path, manifest, changed_models, protocols=["speakers"])
    run_mine(tmp_path, target=target)
    assert '"c": 1.0' in (tmp_path / FIT.format(2) / "provenance.json").read_text()
    assert "3 of 4 fits to run" in run_mine(tmp_path).stderr
    times = list_modification_times(tmp_path)
    run_mine(tmp_path, "--forcerun", "fit")
    assert all(time > times[path] for path, time in list_modification_times(tmp_path).items())


def test_an_empty_heading_erases_nothing_and_a_forced_experiment_is_no_rule(tmp_path, manifest):
    overrides = build_overrides(manifest, {"mfez_svm": {"network": {"c": 0.5}}})
    overrides["experiments"] = {"overfit": overrides["experiments"]["mine"]}
    run_jobs(tmp_path, overrides, "overfit")
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(overrides))
    (tmp_path / "other.yaml").write_text("models:")
    result = run_mine(tmp_path, "other.yaml", "--force", "--dry-run", target="overfit")
    assert "0 of 1 fits to run" in result.stderr
    assert "write_report" in result.stdout


def test_a_failed_fit_names_its_cause_and_blocks_no_other(tmp_path, manifest):
    diverging = MINIMAL_MODEL_CONFIG | {"training": {"epochs": 2, "learning_rate": 1e30}}
    write_config(tmp_path, manifest, SVM_MODELS | {"diverging": diverging})
    errors = run_mine(tmp_path, fails=True).stderr
    assert "calls/diverging/holdout/seed0/fold0: the loss is nan" in errors
    assert "Traceback" in (tmp_path / re.search(r"log: (\S+)", errors)[1]).read_text()
    assert len(errors.splitlines()) < 8
    status = run_command(SERFLOW, "status", "mine", "--configfile", "mine.yaml", cwd=tmp_path)
    assert "1 finished, 0 running, 1 failed, 0 remaining" in status.stdout
    assert "the loss is nan" in status.stdout


def test_the_workflow_is_a_module_and_runs_through_the_api(tmp_path, manifest):
    example = re.search(r"(?s)```snakemake\n(.*?)```", (ROOT / "docs/python.md").read_text())[1]
    (tmp_path / "Snakefile").write_text(example.replace("first", "mine"))
    write_config(tmp_path, manifest, SVM_MODELS)
    program = """
from pathlib import Path
from snakemake.api import ResourceSettings, SnakemakeApi
with SnakemakeApi() as api:
    api.workflow(ResourceSettings(cores=1), snakefile=Path("Snakefile")).dag().execute_workflow()
"""
    run_command(sys.executable, "-c", program, "--not-an-option", cwd=tmp_path)
    assert [*read_csv(tmp_path / "my_scores.csv").model] == ["svm"]


def test_the_linter_asks_only_for_environments(tmp_path):
    command = *SNAKEMAKE, "--snakefile", ROOT / "Snakefile", "--lint"
    output = run_command(*command, cwd=tmp_path, fails=True).stderr
    assert {*re.findall(r"(?m)^    \* (.*):$", output)} == {
        "Specify a conda environment or container for each rule."
    }


def test_every_rule_name_is_reserved():
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    targets = {"figures", "reference", "reproduce"}
    assert {*re.findall(r"(?m)^rule (\w+)", rules)} | targets == RULE_NAMES


def test_planning_imports_no_framework(tmp_path):
    program = """
import sys
from serflow.pipeline.workflow import Plan, Scheduler, Capacity, load_config, schedule_target
schedule_target(Scheduler(Plan(load_config()), Capacity()), "demo")
print(*sys.modules)
"""
    modules = {*run_command(sys.executable, "-c", program, cwd=tmp_path).stdout.split()}
    assert "serflow.models.gmtcnet" in modules
    assert not modules & {"tensorflow", "keras", "matplotlib", "sklearn", "scipy", "torch"}


def test_unusual_labels_stay_text_and_unusual_audio_works(tmp_path, manifest):
    labels = ["a_b&c", "<b>", "=1+1", "$(touch x)$", "50%|[x]"]
    clips = read_csv(manifest)
    clips["emotion"] = clips.emotion.map(dict(zip(clips.emotion.unique(), labels, strict=True)))
    clips["speaker"] = clips.speaker.replace({"alto": "<script>", "bass": "007"})
    path = manifest.rename(manifest.with_name("it's $(touch x) {0}.csv"))
    clips.to_csv(path, index=False)
    soundfile.write(path.with_name(clips.path[1]), np.array([[0.5, 0.5], [0, 0]]), 96_000)
    write_noise(path.with_name(clips.path[2]), seconds=20)
    show = ["scores", "confusion", "classes", "speakers", "entropy", "projections", "maps"]
    run_jobs(tmp_path, build_overrides(path, {"minimal": MINIMAL_MODEL_CONFIG}, show=show))
    directory = tmp_path / "results/experiments/mine"
    page = (directory / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "'=1+1" in (directory / "predictions.csv").read_text()
    assert {*read_csv(directory / "predictions.csv").emotion} <= {*labels}
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("mien", "unknown target 'mien'; did you mean 'mine'?"),
        ("mine", "speakers"),
        ("results/fits/calls/svm/holdout/seed0/fold1/model.npz", "expected a fold below 1"),
        ("results/fits/calls/svm/holdout/seed0/fold0", "unknown file 'fold0'"),
    ],
)
def test_bad_input_is_one_message_before_any_job(tmp_path, manifest, target, message):
    write_csv(manifest, read_csv(manifest).drop(columns="speaker"))
    write_config(tmp_path, manifest, SVM_MODELS, protocols=["holdout", "speakers"])
    errors = run_mine(tmp_path, target=target, fails=True).stderr
    assert message in errors.splitlines()[-1]
    assert len(errors.splitlines()) <= 2
    assert not (tmp_path / "results/logs").exists()


def test_paper_counts_its_fits_and_names_missing_corpora(tmp_path):
    (tmp_path / "empty.yaml").touch()
    command = SERFLOW, "run", "paper", "--configfile", "empty.yaml", "--dry-run"
    errors = run_command(*command, cwd=tmp_path).stderr
    assert "left out: SAVEE" in errors
    assert "left out: CASIA" in errors
    # Per seed: 16 random folds and 11 variants on each corpus, 16 speaker folds, 5 more on EMO-DB.
    assert f"{5 * (2 * 27 + 16 + 5)} fits to run" in errors
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--version"], r"serflow \d+\.\d+"),
        (["list"], r"quickstart +GM-TCNet on EMO-DB"),
        (["list", "models"], r"mfez_svm +MFEZ SVM: an RBF support vector machine on mfez"),
        (["list", "corpora"], r"savee +SAVEE \(not found\)"),
        (["list", "features"], r"mfcc +39 MFCCs"),
        (["list", "protocols"], r"random10 +.*10"),
    ],
)
def test_listing_commands_describe_their_entries(tmp_path, arguments, expected):
    assert re.search(f"(?m)^{expected}", run_command(SERFLOW, *arguments, cwd=tmp_path).stdout)
