"""Digests alone decide what reruns, and no job accepts an input that differs from its spec."""

import os
import random
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import yaml
from helpers import MINIMAL_MODEL_CONFIG, SVM_MODELS, build_overrides, run_mine, write_noise
from pipeline_helpers import count_planned_work, plan_jobs, read_report_table, run_job, run_jobs

from serflow.errors import UserError
from serflow.features.mfez import MfezExtractor
from serflow.pipeline import freshness
from serflow.storage import read_csv, write_csv

FIT = "results/fits/calls/svm/speakers/seed0/fold1"
REPORT = "results/experiments/mine"
NETWORK = """import keras
from widths import WIDTH

def build(shape, class_count):
    layers = [keras.layers.Flatten(), keras.layers.Dense(WIDTH), keras.layers.Dense(class_count)]
    return keras.Sequential([keras.Input(shape), *layers])
"""


@pytest.fixture
def overrides(tmp_path, manifest):
    """The config of a finished experiment with four fits."""
    overrides = build_overrides(manifest, SVM_MODELS, protocols=["speakers"])
    run_jobs(tmp_path, overrides)
    assert count_planned_work(tmp_path, overrides) == {}
    return overrides


@pytest.fixture
def extracted_clips(monkeypatch):
    clips, extract = [], MfezExtractor.extract_features

    def record_clip(self, samples, clip_seconds):
        clips.append(samples)
        return extract(self, samples, clip_seconds)

    monkeypatch.setattr(MfezExtractor, "extract_features", record_clip)
    return clips


def edit_config(rng, overrides, manifest):
    experiment, clips = overrides["experiments"]["mine"], read_csv(manifest)
    match rng.choice(["c", "seeds", "protocols", "features", "label_map", "label", "audio"]):
        case "c":
            overrides["models"]["svm"]["network"] = {"c": rng.choice([0.01, 1, 10])}
        case "seeds":
            experiment["seeds"] = rng.sample(range(3), rng.randint(1, 2))
        case "protocols":
            experiment["protocols"] = rng.sample(["holdout", "speakers"], rng.randint(1, 2))
        case "features":
            overrides["features"] = {"mfez": {"positions": rng.choice(["relative", "absolute"])}}
        case "label_map":
            overrides["corpora"]["calls"]["label_map"] = {"fear": rng.choice([None, "fear", "sad"])}
        case "label":
            clips.loc[rng.randrange(len(clips)), "emotion"] = "happy"
            write_csv(manifest, clips)
        case "audio":
            write_noise(manifest.with_name(rng.choice(clips.path)), rng.randrange(10**6), 1)


def damage_results(rng, directory):
    paths = sorted(directory.glob("results/[cfe]*/**/*"))
    path = rng.choice(paths)
    if path.is_dir():
        shutil.rmtree(path)
    elif path.parent.name == "mine" or "tables" in path.parts or rng.random() < 0.5:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    if rng.random() < 0.5:
        shutil.rmtree(directory / ".snakemake", ignore_errors=True)
    for path in directory.glob("results/**/*"):
        os.utime(path, (timestamp := rng.uniform(1e9, 1.7e9), timestamp))


@pytest.mark.parametrize(("seed", "uses_snakemake"), [(0, True), (1, False), (2, False)])
def test_scores_equal_a_fresh_directory_after_any_edits(tmp_path, manifest, seed, uses_snakemake):
    rng, directory = random.Random(seed), tmp_path / "reused"
    overrides = build_overrides(manifest, {"svm": {"extends": "mfez_svm"}})
    run_jobs(directory, overrides)
    for step in range(4):
        for _ in range(rng.randint(1, 2)):
            edit_config(rng, overrides, manifest)
        damage_results(rng, directory)
        if uses_snakemake:
            (directory / "mine.yaml").write_text(yaml.safe_dump(overrides))
            run_mine(directory)
        else:
            run_jobs(directory, overrides)
        run_jobs(tmp_path / f"fresh{step}", overrides)
        for name in ("scores", "predictions"):
            expected = read_report_table(tmp_path / f"fresh{step}", name)
            pd.testing.assert_frame_equal(read_report_table(directory, name), expected)


def test_each_change_plans_only_its_dependents(tmp_path, manifest, overrides, monkeypatch):
    def count_work(models=SVM_MODELS, sections=None, **changes):
        changed = build_overrides(manifest, models, sections, protocols=["speakers"], **changes)
        return count_planned_work(tmp_path, changed)

    assert count_work(sections={"compute": {"threads": 2, "group_size": 1}}) == {}
    assert count_work({"svm": {"extends": "mfez_svm", "network": {"c": "1e1"}}}) == {}
    assert count_work(best_on_test=True) == {"write_report": 1}
    assert count_work({"svm": {"extends": "mfez_svm", "display_name": "S"}}) == {"write_report": 1}
    changed_model = {"svm": {"extends": "mfez_svm", "network": {"c": 1}}}
    assert count_work(changed_model) == {"fit": 4, "write_report": 1}
    assert count_work(seeds=[0, 1]) == {"index_corpus": 1, "fit": 4, "write_report": 1}
    with monkeypatch.context() as patch:
        patch.setattr(freshness, "_compute_package_digest", lambda: "a later version")
        assert count_work() == {"write_report": 1}
    shutil.rmtree(tmp_path / "results/features")
    assert count_work() == {}
    shutil.rmtree(tmp_path / FIT)
    assert count_work() == {"extract_features": 1, "fit": 1, "write_report": 1}


@pytest.mark.parametrize("name", ["provenance.json", "predictions.csv", "model.npz"])
def test_a_damaged_record_is_rebuilt_with_a_notice(tmp_path, overrides, name, caplog):
    (tmp_path / FIT / name).write_bytes(b"")
    assert count_planned_work(tmp_path, overrides) == {"fit": 1, "write_report": 1}
    assert f"fold1/{name}" in caplog.text


def test_moving_a_corpus_or_only_its_manifest_retrains_nothing(tmp_path, manifest):
    clips = read_csv(manifest)
    write_csv(manifest, clips.assign(path=f"{manifest.parent}/" + clips.path))
    run_jobs(tmp_path, build_overrides(manifest, SVM_MODELS))
    moved = build_overrides(shutil.copy(manifest, tmp_path / "elsewhere.csv"), SVM_MODELS)
    assert count_planned_work(tmp_path, moved) == {}
    write_csv(manifest, clips)
    moved = build_overrides(manifest.parent.rename(tmp_path / "moved") / "clips.csv", SVM_MODELS)
    assert count_planned_work(tmp_path, moved) == {"index_corpus": 1, "write_report": 1}


def test_only_changed_audio_is_extracted_again(tmp_path, manifest, overrides, extracted_clips):
    manifest.write_text(manifest.read_text().replace(",sad,", ",calm,"))
    overrides["corpora"]["calls"]["label_map"] = {"fear": None}
    assert count_planned_work(tmp_path, overrides) == {
        "index_corpus": 1,
        "fit": 4,
        "write_report": 1,
    }
    path = manifest.with_name("alto_angry_00.wav")
    soundfile.write(path, soundfile.read(path, dtype="int16")[0], 48_000)  # only the header changes
    run_jobs(tmp_path, overrides)
    assert [len(samples) for samples in extracted_clips] == [
        np.ceil(soundfile.info(path).frames / 3)
    ]


def test_a_changed_sample_rate_retrains(tmp_path, manifest, overrides):
    path = manifest.with_name("alto_angry_00.wav")
    soundfile.write(path, soundfile.read(path, dtype="int16")[0], 8000)
    assert count_planned_work(tmp_path, overrides)["fit"] == 4


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("folds/calls/speakers/seed0.csv", b",test,", b",train,"),
        ("corpora/calls.csv", b",sad,", b",happy,"),
        ("features/calls/mfez.h5", b"@16000", b"@48000"),
    ],
)
def test_an_edited_input_is_rejected_and_regenerated(tmp_path, overrides, name, old, new):
    expected = read_report_table(tmp_path, "predictions")
    shutil.rmtree(tmp_path / FIT)
    fit_job, _ = plan_jobs(tmp_path, overrides)
    path = tmp_path / "results" / name
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(UserError, match=f"{name}: .*run again"):
        run_job(tmp_path, fit_job)
    run_jobs(tmp_path, overrides)
    pd.testing.assert_frame_equal(read_report_table(tmp_path, "predictions"), expected)


def test_a_custom_network_depends_on_its_code_and_not_on_its_path(tmp_path, manifest):
    def build_config(directory):
        network = {"file": f"{directory}/network.py"}
        return build_overrides(manifest, {"custom": MINIMAL_MODEL_CONFIG | {"network": network}})

    (tmp_path / "a").mkdir()
    (tmp_path / "a/network.py").write_text(NETWORK)
    (tmp_path / "a/widths.py").write_text("WIDTH = 2")
    run_jobs(tmp_path, build_config("a"))
    (tmp_path / "a").rename(tmp_path / "b")
    assert count_planned_work(tmp_path, build_config("b")) == {}
    for name in ("widths.py", "network.py"):
        (tmp_path / "b/widths.py").write_text("WIDTH = 3")
        fit_job, _ = plan_jobs(tmp_path, build_config("b"))
        with (tmp_path / "b" / name).open("a") as file:
            file.write("# edited during the run")
        with pytest.raises(UserError, match="its Python file changed"):
            run_job(tmp_path, fit_job)


def test_a_report_removes_only_its_own_files_and_survives_a_failure(
    tmp_path, overrides, monkeypatch
):
    def fail_report(*_):
        raise OSError("no space left")

    (notes := tmp_path / REPORT / "figures/notes.txt").write_text("mine")
    previous_page = (tmp_path / REPORT / "report.html").read_text()
    overrides["experiments"]["mine"]["show"] = ["classes"]
    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr("serflow.pipeline.jobs.write_report.write_report", fail_report)
        run_jobs(tmp_path, overrides)
    assert (tmp_path / REPORT / "report.html").read_text() == previous_page
    assert (tmp_path / REPORT / "tables/cost.csv").exists()
    run_jobs(tmp_path, overrides)
    assert not (tmp_path / REPORT / "tables/cost.csv").exists()
    assert notes.read_text() == "mine"
