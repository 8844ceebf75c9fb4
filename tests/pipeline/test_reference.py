"""The committed reproduction, and adding to a reference."""

import json
import shutil

import pandas as pd
import pytest
from helpers import ROOT, SVM_MODELS, build_overrides
from pipeline_helpers import count_planned_work, run_jobs
from sklearn.metrics import accuracy_score, recall_score

from serflow.config.loading import load_config
from serflow.errors import UserError
from serflow.pipeline.plan import Plan
from serflow.pipeline.reference import find_missing_records
from serflow.storage import read_csv
from serflow.storage.records import Records, read_reference_provenances

DIRECTORY = ROOT / "results/reference"
RUN_KEYS = ["corpus", "model", "protocol", "selection", "seed"]


def test_the_scores_follow_from_the_predictions():
    predictions = Records.read_reference(DIRECTORY).select_complete_runs().predictions
    stored = read_csv(DIRECTORY / "scores.csv").set_index(RUN_KEYS).sort_index()
    assert len(stored) == len(predictions.groupby(RUN_KEYS))
    for run, clips in predictions.groupby(RUN_KEYS):
        labels = clips.emotion.to_numpy("U"), clips.predicted.to_numpy("U")
        expected = accuracy_score(*labels), recall_score(*labels, average="macro")
        assert [*stored.loc[run, ["war", "uar"]] / 100] == pytest.approx(expected, abs=1e-5)


def test_every_record_loads_whole_and_matches_the_default_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = Plan(load_config())
    plan.loader.load = plan.loader.load_expected
    lines = (DIRECTORY / "fits.jsonl").read_text().splitlines()
    provenances = read_reference_provenances(DIRECTORY)
    assert sum(provenance.format == 1 for provenance in provenances) == 498
    for line, provenance in zip(lines, provenances, strict=True):
        assert provenance.matches_spec(plan.build_fit_spec(provenance.fit))
        assert provenance.key == provenance.settings.compute_digest()
        assert json.loads(provenance.to_json()) == json.loads(line)


def test_it_can_be_extended_without_the_corpora_that_users_must_supply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment = {"extends": "cross_corpus", "seeds": [0, 99]}
    overrides = {"experiments": {"more": experiment}, "reproduce": "more"}
    missing = find_missing_records(Plan(load_config(overrides)))
    assert {(fit.run.corpus, fit.run.seed) for fit in missing.fits} == {
        ("emodb", 99),
        ("ravdess", 99),
    }


def test_it_is_small():
    assert sum(path.stat().st_size for path in DIRECTORY.rglob("*")) < 25e6


def test_finished_fits_are_added_once_and_settings_never_mix(tmp_path, manifest):
    (directory := tmp_path / "results/reference").mkdir(parents=True)
    sections = {"reproduce": "mine"}
    overrides = build_overrides(manifest, SVM_MODELS, sections, protocols=["holdout", "speakers"])
    for fit in ("holdout/seed0/fold0", "speakers/seed0/fold1"):
        run_jobs(tmp_path, overrides, f"results/fits/calls/svm/{fit}/model.npz")
    run_jobs(tmp_path, overrides, "reference")
    assert [*read_csv(directory / "scores.csv").protocol] == ["holdout"]
    expected = read_csv(tmp_path / "results/fits/calls/svm/holdout/seed0/fold0/predictions.csv")
    actual = read_csv(directory / "predictions.csv.gz")[expected.columns][: len(expected)]
    pd.testing.assert_frame_equal(actual, expected)

    shutil.rmtree(tmp_path / "results/fits")
    assert count_planned_work(tmp_path, overrides, "reproduce")["fit"] == 3
    run_jobs(tmp_path, overrides, "reproduce")
    assert [*read_csv(directory / "scores.csv").clips] == [8, 40]

    overrides["models"] = {"svm": {"extends": "mfez_svm", "network": {"c": 1}}}
    with pytest.raises(UserError, match="must not mix"):
        run_jobs(tmp_path, overrides, "reference")
