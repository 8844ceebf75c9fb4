"""A working directory of the released version: see fixtures/make_released_results.py."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import yaml
from helpers import ROOT, SERFLOW, run_command
from pipeline_helpers import count_planned_work, read_report_table, run_jobs

from serflow.predict import Recognizer
from serflow.storage import read_csv
from serflow.storage.bundles import Bundle

MODELS = ["gated", "cropped", "tim", "attentive", "mfez_svm", "probe", "custom"]


@pytest.fixture
def overrides(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/released_results.zip", tmp_path)
    return yaml.safe_load((tmp_path / "released.yaml").read_text())


def read_records(directory):
    return {path: path.read_bytes() for path in directory.glob("results/[fit][in]*/**/*.*")}


@pytest.mark.parametrize("has_snakemake_directory", [True, False])
def test_nothing_is_retrained_and_the_scores_stay(tmp_path, overrides, has_snakemake_directory):
    if not has_snakemake_directory:
        shutil.rmtree(tmp_path / ".snakemake")
    records, scores = read_records(tmp_path), read_report_table(tmp_path, "scores", "released")
    result = run_command(SERFLOW, "run", "released", "--configfile", "released.yaml", cwd=tmp_path)
    assert "0 of 14 fits to run" in result.stderr
    assert len(records) > 56
    assert read_records(tmp_path) == records
    rebuilt = read_report_table(tmp_path, "scores", "released")
    assert "macro_f1" in rebuilt
    pd.testing.assert_frame_equal(rebuilt[scores.columns], scores)


@pytest.mark.parametrize("model", MODELS)
def test_a_bundle_gives_the_released_probabilities(tmp_path, overrides, model):
    path = tmp_path / f"results/fits/near/{model}/holdout/seed0/fold0/model.npz"
    Bundle.load(path).save(tmp_path / "saved.npz")
    recognizer = Recognizer(tmp_path / "saved.npz", network=tmp_path / "network.py")
    expected = read_csv(tmp_path / f"predicted_{model}.csv")
    actual = pd.concat(recognizer.predict(tmp_path / clip) for clip in expected.path)
    np.testing.assert_allclose(actual.filter(like="p_"), expected.filter(like="p_"), atol=1e-4)


def test_retraining_gives_the_released_predictions(tmp_path, overrides):
    expected = read_report_table(tmp_path, "predictions", "released")
    shutil.rmtree(tmp_path / "results")
    run_jobs(tmp_path, overrides, "released")
    actual = read_report_table(tmp_path, "predictions", "released")[expected.columns]
    # Another CPU or thread count changes the last bits, which Adam amplifies in zero gradients.
    pd.testing.assert_frame_equal(actual, expected, atol=2e-3)


@pytest.mark.parametrize("has_index", [True, False])
def test_a_changed_sample_rate_makes_released_fits_stale(tmp_path, overrides, has_index):
    if not has_index:
        shutil.rmtree(tmp_path / "results/corpora")
    for path in tmp_path.glob("audio/*.flac"):
        soundfile.write(path, soundfile.read(path, dtype="int16")[0], 16_000)
    assert count_planned_work(tmp_path, overrides, "transfers")["fit"] == 6
