import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

from serflow.config.loading import load_config

ROOT = Path(__file__).parents[1]
EMODB = ROOT.parent / "shared/corpora/emodb"
SERFLOW = Path(sys.executable).with_name("serflow")
MINIMAL_MODEL_CONFIG = {
    "extends": "gmtcnet",
    "network": {"channels": 4, "blocks": 1, "levels": 1},
    "training": {"epochs": 3, "batch_size": 8},
}
SVM_MODELS = {"svm": {"extends": "mfez_svm"}}
SLOW_MODELS = {
    "slow": MINIMAL_MODEL_CONFIG | {"network": {"file": str(ROOT / "tests/slow_network.py")}}
}

needs_emodb = pytest.mark.skipif(not EMODB.exists(), reason=f"no copy of EMO-DB at {EMODB}")


def extend_model(name, **changes):
    return load_config({"models": {"changed": {"extends": name, **changes}}}).models["changed"]


def write_noise(path, seed=0, seconds=0.2, sample_rate=16_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(seed).uniform(-0.3, 0.3, int(seconds * sample_rate))
    soundfile.write(path, samples, sample_rate, **options)
    return path


def run_command(*command, cwd=None, fails=False, **options):
    result = subprocess.run(
        [*map(str, command)], cwd=cwd, capture_output=True, text=True, **options
    )
    assert bool(result.returncode) == fails, result.stdout + result.stderr
    return result


def build_overrides(manifest, models=None, sections=None, **experiment):
    """Return a user's config with the corpus `calls` and the experiment `mine`."""
    models = models or {"minimal": MINIMAL_MODEL_CONFIG}
    grid = {"corpora": ["calls"], "models": [*models], "protocols": ["holdout"], "show": ["cost"]}
    return {
        "corpora": {"calls": {"path": str(manifest)}},
        "models": models,
        "experiments": {"mine": grid | experiment},
    } | (sections or {})


def write_config(directory, *arguments, **keywords):
    directory.mkdir(exist_ok=True)
    (directory / "mine.yaml").write_text(yaml.safe_dump(build_overrides(*arguments, **keywords)))


def run_mine(directory, *options, program=SERFLOW, target="mine", **keywords):
    command = program, "run", target, "--configfile", "mine.yaml", *options
    return run_command(*command, cwd=directory, **keywords)


def read_predictions_text(directory):
    return (directory / "results/experiments/mine/predictions.csv").read_text()


def read_provenance_json(fit_directory):
    return json.loads((fit_directory / "provenance.json").read_text())


def wait_until(condition, timeout_seconds=300):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timeout after {timeout_seconds} s"
        time.sleep(0.05)
    return result


def save_encoder(directory, model_type, seed=0):
    """Write a pretrained model's directory, with two narrow layers of random weights."""
    pytest.importorskip("torch").manual_seed(seed)
    transformers = pytest.importorskip("transformers")
    if model_type == "whisper":
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
        sizes = {f"{half}coder_{key}": sizes[key] for half in ("en", "de") for key in sizes}
        architecture = transformers.WhisperConfig(d_model=16, **sizes)
        transformers.WhisperFeatureExtractor().save_pretrained(directory)
    else:
        sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
        architecture = transformers.AutoConfig.for_model(
            model_type, hidden_size=16, conv_dim=[8] * 7, **sizes
        )
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(directory)
    transformers.AutoModel.from_config(architecture).save_pretrained(directory)
    return directory
