"""Exported files give the probabilities of their bundles, with onnxruntime and NumPy alone."""

import json
import sys
import venv
import zipfile
from importlib import metadata

import numpy as np
import pytest
from helpers import ROOT, SERFLOW, build_overrides, run_command, save_encoder
from pipeline_helpers import run_jobs

from serflow import audio
from serflow.errors import UserError
from serflow.predict import Recognizer
from serflow.predict.bundle_model import BundleModel
from serflow.predict.export import export_bundle
from serflow.predict.model import read_card
from serflow.storage.bundles import Bundle

PROGRAM = """
import importlib.util, json, sys
import numpy, onnxruntime

assert not any(map(importlib.util.find_spec, ["serflow", "onnx", "keras", "scipy"]))
session = onnxruntime.InferenceSession(sys.argv[1])
metadata = session.get_modelmeta().custom_metadata_map
specification = json.loads(metadata["input"])
[[probabilities]] = session.run(None, {specification["name"]: numpy.load(sys.argv[2])})
classes = json.loads(metadata["classes"])
print(json.dumps([dict(zip(classes, probabilities.tolist())), specification]))
"""


@pytest.fixture(scope="module")
def run_exported(tmp_path_factory):
    """Return a function that runs a file in a virtual environment with only two packages."""
    directory = tmp_path_factory.mktemp("runtime")
    venv.create(directory, symlinks=True)
    packages = directory / f"lib/python3.{sys.version_info.minor}/site-packages"
    for distribution in map(metadata.distribution, ["numpy", "onnxruntime"]):
        for name in {file.parts[0] for file in distribution.files} - {".."}:
            (packages / name).symlink_to(distribution.locate_file(name))

    def run_file(path, inputs):
        np.save(directory / "input.npy", inputs[None])
        command = directory / "bin/python", "-I", "-c", PROGRAM, path, directory / "input.npy"
        return json.loads(run_command(*command).stdout)

    return run_file


@pytest.fixture(scope="module")
def released_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(ROOT / "tests/fixtures/released_results.zip") as archive:
        archive.extractall(directory)
    return directory


def load_released_bundle(directory, name):
    return Bundle.load(directory / f"results/fits/near/{name}/holdout/seed0/fold0/model.npz")


def check_waveform_model(run_exported, path, recognizer, clip):
    actual, specification = run_exported(path, audio.load_audio(clip, 16_000))
    assert (specification["name"], specification["sample_rate"]) == ("waveform", 16_000)
    expected = recognizer.predict(clip).filter(like="p_").iloc[0]
    assert actual == pytest.approx({name[2:]: p for name, p in expected.items()}, abs=1e-4)


def test_the_default_model_takes_a_waveform(tmp_path, manifest, run_exported):
    run_command(SERFLOW, "export", "--output", path := tmp_path / "model.onnx")
    check_waveform_model(run_exported, path, Recognizer(), manifest.with_name("alto_sad_00.wav"))
    assert ".onnx" in run_command(SERFLOW, "export", "--output", tmp_path / "a", fails=True).stderr


def test_a_retrained_general_model_is_exported_with_its_front_end(tmp_path, manifest, run_exported):
    encoder = save_encoder(tmp_path / "whisper", "whisper")
    features = {"whisper_quantized": {"model": str(encoder), "layer_count": 2}}
    models, sections = {"mine": {"extends": "general"}}, {"features": features}
    run_jobs(tmp_path, build_overrides(manifest, models, sections, protocols=["speakers", "all"]))
    bundle = Bundle.load(tmp_path / "results/experiments/mine/models/calls/mine_seed0.npz")
    assert bundle.metadata.temperature != 1
    (path := tmp_path / "model.onnx").write_bytes(export_bundle(bundle, notes="For tests."))
    assert read_card(path) == f"{bundle.metadata.format_card()}\nFor tests."
    for recognizer in (Recognizer(bundle), Recognizer(path)):
        check_waveform_model(run_exported, path, recognizer, manifest.with_name("alto_sad_00.wav"))


@pytest.mark.parametrize("name", ["gated", "cropped", "tim", "attentive", "custom", "probe"])
def test_other_models_take_their_features(tmp_path, released_directory, run_exported, name):
    pytest.importorskip("tf2onnx")
    bundle, network = (
        load_released_bundle(released_directory, name),
        released_directory / "network.py",
    )
    (path := tmp_path / "model.onnx").write_bytes(export_bundle(bundle, network))
    model = BundleModel(bundle, network, None)
    samples, sample_rate = audio.read_audio(audio.find_audio_files(released_directory / "audio")[0])
    features = model.extract_features(samples, sample_rate)
    actual, specification = run_exported(path, features)
    expected = dict(zip(model.classes, model.predict(samples, sample_rate), strict=True))
    assert actual == pytest.approx(expected, abs=1e-4)
    assert specification["shape"] == [1, *features.shape]
    assert specification["features"] == bundle.metadata.spec.features.settings.to_dict()
    with pytest.raises(UserError, match="expected the input waveform, found features"):
        Recognizer(path)


def test_an_svm_is_rejected(released_directory):
    with pytest.raises(UserError, match="expected a network, or the kind logistic or ridge"):
        export_bundle(load_released_bundle(released_directory, "mfez_svm"))
