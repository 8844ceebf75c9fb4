"""Interpret the bundles of version 0.1, and compare with what that version wrote."""

import zipfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from serflow.evaluation.interpretation import interpret_model
from serflow.report.interpretation import standardize_coefficients, write_interpretation
from serflow.report.writing import write_report
from serflow.storage import read_csv
from serflow.storage.bundles import Bundle
from serflow.storage.specs import Run


@pytest.fixture(scope="module")
def released_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/released_results.zip") as archive:
        archive.extractall(directory)
    return directory / "results"


def interpret_released_model(directory, model, feature_set_name):
    bundle = Bundle.load(directory / f"fits/near/{model}/holdout/seed0/fold0/model.npz")
    with h5py.File(directory / f"features/near/{feature_set_name}.h5") as store:
        features = store["features"][:]
    index = read_csv(directory / "corpora/near.csv")
    expected = read_csv(directory / "interpretations/near/gated/holdout/seed0/clips.csv")
    run = Run("near", model, "holdout", 0)
    return interpret_model(bundle, features, index, expected.side.to_numpy(), run, None), expected


def test_entropies_and_codes_equal_the_released_ones(released_directory, tmp_path):
    actual, expected = interpret_released_model(released_directory, "gated", "mfcc")
    names = write_interpretation(actual, tmp_path)
    source = released_directory / "interpretations/near/gated/holdout/seed0"
    assert {*names} == {path.name for path in source.iterdir()} - {"provenance.json"}
    expected = expected.rename(columns={"side": "partition"})
    pd.testing.assert_frame_equal(read_csv(tmp_path / "clips.csv"), expected, atol=0.01)
    pd.testing.assert_frame_equal(
        *(read_csv(x / "pooled.csv") for x in (tmp_path, source)), atol=0.01
    )


@pytest.mark.parametrize(
    ("model", "feature_set_name"), [("mfez_svm", "mfez"), ("cropped", "mfcc_speech")]
)
def test_any_model_has_a_projection(
    released_directory, make_context, tmp_path, model, feature_set_name
):
    interpretation, _ = interpret_released_model(released_directory, model, feature_set_name)
    assert write_interpretation(interpretation, tmp_path) == ["clips.csv"]
    models = {"cropped": {"extends": "gmtcnet_fast"}}
    context = make_context(
        {"models": models}, corpora=["near"], models=[model], show=["projections"]
    )
    write_report(
        replace(context, interpretations={interpretation.run: tmp_path}), tmp_path / "report", 1
    )
    assert (tmp_path / "report/figures/projections_near.png").exists()
    assert read_csv(tmp_path / "report/tables/separability.csv").label[0] == "emotion"


def test_a_final_models_card_has_only_its_scores_on_unseen_speakers(
    released_directory, make_context, tmp_path
):
    bundle = Bundle.load(released_directory / "fits/near/mfez_svm/all/seed0/fold0/model.npz")
    sections = {"developed_on": {"mfez_svm": ["near"]}}
    protocols = ["speakers", "holdout", "all"]
    context = make_context(
        sections, corpora=["near"], models=["mfez_svm"], protocols=protocols, show=[]
    )
    write_report(
        replace(context, final_models={Run("near", "mfez_svm", "all", 0): bundle}), tmp_path, 1
    )
    [score] = Bundle.load(tmp_path / "models/near/mfez_svm_seed0.npz").metadata.scores
    assert (
        score.test
        == "Unseen speakers of near, by cross-validation (the settings were developed there)"
    )
    expected = read_csv(tmp_path / "scores.csv").uar[0], 100 / 3
    assert (score.uar, score.chance) == pytest.approx(expected, abs=1e-3)


def test_every_coefficient_of_the_input_panel_uses_the_color_range():
    speech = np.random.default_rng(0).normal([-300, 80, 0], [100, 20, 2], (60, 3))
    padding = np.tile([-1000.0, 0, 0], (40, 1))
    image = standardize_coefficients(np.concatenate([padding, speech, padding]))
    assert (np.ptp(image[40:100], axis=0) > 0.7 * np.ptp(image)).all()
