"""Nothing that a fit or its search learns depends on the test clips."""

import numpy as np
import pytest
from helpers import MINIMAL_MODEL_CONFIG, build_overrides, read_provenance_json, write_noise
from pipeline_helpers import run_jobs

from serflow.storage import read_csv, write_csv
from serflow.storage.bundles import Bundle

MODELS = {
    "svm": {
        "extends": "mfez_svm",
        "search": {"network.c": [0.1, 10], "features": ["mfez", "mfez_absolute"]},
    },
    "probe": {"extends": "best", "features": "mfez"},
    "network": MINIMAL_MODEL_CONFIG
    | {
        "standardize": True,
        "training": {"epochs": 2, "class_weight": "balanced", "selection": "validation"},
        "search": {"training.learning_rate": [0.001, 0.03]},
        "search_options": {"fold_count": 2, "metric": "loss"},
    },
}


@pytest.mark.parametrize("name", MODELS)
def test_noise_in_place_of_the_test_clips_changes_no_choice_and_no_weight(tmp_path, manifest, name):
    overrides = build_overrides(manifest, {name: MODELS[name]}, protocols=["speakers"])
    overrides["corpora"]["calls"]["clip_seconds"] = 1
    directory = tmp_path / f"results/fits/calls/{name}/speakers/seed0/fold0"

    def train_fold():
        run_jobs(tmp_path, overrides, str(directory.relative_to(tmp_path) / "model.npz"))
        bundle, predictions = (
            Bundle.load(directory / "model.npz"),
            read_csv(directory / "predictions.csv"),
        )
        return (
            read_provenance_json(directory)["search"],
            [bundle.mean, bundle.scale, *bundle.weights],
            predictions,
        )

    expected_search, expected_arrays, predictions = train_fold()
    clips = read_csv(manifest)
    is_test = clips.path.isin(predictions.id)
    for seed, path in enumerate(clips.path[is_test]):
        write_noise(manifest.with_name(path), seed, seconds=1)
    clips.loc[is_test, "emotion"] = np.random.default_rng(0).choice(clips.emotion, is_test.sum())
    write_csv(manifest, clips)
    search, arrays, noise_predictions = train_fold()
    assert not noise_predictions.filter(like="p_").equals(predictions.filter(like="p_"))
    assert len({trial["score"] for trial in search["trials"]}) > 1
    assert search == expected_search
    for actual, expected in zip(arrays, expected_arrays, strict=True):
        np.testing.assert_array_equal(actual, expected)
