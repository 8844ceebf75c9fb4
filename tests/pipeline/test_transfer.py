"""Cross-corpus runs and final models."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from helpers import MINIMAL_MODEL_CONFIG, SERFLOW, run_command, save_encoder
from pipeline_helpers import count_planned_work, read_report_table, run_jobs

from serflow.errors import UserError
from serflow.predict import Recognizer
from serflow.storage import read_csv, write_csv

BUNDLE = "results/experiments/mine/models/near/m_seed0.npz"


def build_config(manifest, model, **sections):
    """`far` has other speakers, a higher sample rate, another clip length and other class names."""
    clips, directory = read_csv(manifest), manifest.parent
    is_near = clips.speaker.isin(clips.speaker.unique()[:2])
    for path in (directory / name for name in clips.path[is_near]):
        soundfile.write(path, soxr.resample(*soundfile.read(path), 8000), 8000)
    write_csv(directory / "near.csv", clips[is_near])
    write_csv(directory / "far.csv", clips[~is_near].replace({"sad": "calm", "happy": "happiness"}))
    corpora = {
        "near": {"path": str(directory / "near.csv"), "clip_seconds": 1.5},
        "far": {"path": str(directory / "far.csv"), "clip_seconds": 0.8},
    }
    experiment = {
        "corpora": [*corpora],
        "models": ["m"],
        "protocols": ["cross_corpus", "all"],
        "show": ["transfer"],
    }
    return {
        "corpora": corpora,
        "models": {"m": model},
        "experiments": {"mine": experiment},
    } | sections


def check_records_equal_prediction(directory, tolerance):
    """Return the UAR of the transfer, whose records must be what `predict` gives for the audio."""
    recorded = read_report_table(directory, "predictions").query("protocol == 'from_near'")
    shared = ["angry", "fear", "happy", "neutral"]
    assert (sorted({*recorded.emotion}), len(recorded)) == (shared, 16)
    recognizer, columns = Recognizer(directory / BUNDLE), [f"p_{name}" for name in shared]
    predicted = pd.concat(map(recognizer.predict, recorded.path))[columns]
    normalized = predicted.div(predicted.sum(axis=1), axis=0)
    np.testing.assert_allclose(normalized, recorded[columns], atol=tolerance)
    return 100 * (recorded.emotion == recorded.predicted).mean()


def test_a_network_is_tested_with_its_own_clip_length_and_bandwidth(tmp_path, manifest):
    model = MINIMAL_MODEL_CONFIG | {
        "extends": "gmtcnet_fast",
        "training": {"epochs": 3, "crop": 20},
    }
    run_jobs(tmp_path, build_config(manifest, model, developed_on={"m": ["far"]}))
    uar = check_records_equal_prediction(tmp_path, 1e-4)
    card = run_command(SERFLOW, "card", tmp_path / BUNDLE).stdout
    assert "20 clips of near by 2 speakers" in card
    assert f"developed there): UAR {uar:.1f}%" in card


def test_an_encoder_is_identified_by_the_content_of_its_directory(tmp_path, manifest):
    encoder = save_encoder(tmp_path / "my encoder", "whisper")
    features = {"whisper_rich": {"model": str(encoder), "layers": [1, 2]}}
    overrides = build_config(manifest, {"extends": "best"}, features=features)
    run_jobs(tmp_path, overrides)
    check_records_equal_prediction(tmp_path, 1e-3)
    moved = save_encoder(tmp_path / "moved", "whisper")
    features["whisper_rich"]["model"] = str(moved)
    assert count_planned_work(tmp_path, overrides) == {}
    for directory in (encoder, moved):
        save_encoder(directory, "whisper", seed=1)
    assert count_planned_work(tmp_path, overrides)["fit"] == 2
    with pytest.raises(UserError, match="as it was in training"):
        Recognizer(tmp_path / BUNDLE)


def test_one_training_corpus_can_be_selected(tmp_path, manifest):
    config = build_config(manifest, {"extends": "mfez_svm"})
    config["experiments"]["mine"]["protocols"] = ["from_near"]
    run_jobs(tmp_path, config)
    scores = read_report_table(tmp_path, "scores")
    assert scores[["corpus", "protocol"]].values.tolist() == [["far", "from_near"]]
    assert [path.name for path in (tmp_path / "results/fits").iterdir()] == ["near"]


def test_a_pair_with_a_common_recording_is_rejected_before_training(tmp_path, manifest):
    overrides = build_config(manifest, {"extends": "mfez_svm"})
    near, far = (manifest.with_name(f"{name}.csv") for name in ("near", "far"))
    write_csv(far, pd.concat([read_csv(far), read_csv(near)[:1]]))
    with pytest.raises(UserError, match="the same recordings"):
        count_planned_work(tmp_path, overrides)
