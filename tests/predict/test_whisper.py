"""The ONNX and Keras versions of Whisper's layers, against the library transformers."""

import numpy as np
import pytest
from helpers import build_overrides, read_provenance_json, save_encoder
from pipeline_helpers import count_planned_work, read_report_table, run_jobs

from serflow.config.loading import load_config
from serflow.errors import UserError
from serflow.features.whisper_weights import WhisperLayersConfig, load_whisper_weights
from serflow.predict import Recognizer
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS
from serflow.storage.bundles import Bundle

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
NOISE = np.random.default_rng(0).normal(0, 0.1, 16_000).astype("float32")


@pytest.fixture(scope="module")
def whisper_directory(tmp_path_factory):
    """Its weights are large enough for the attention and the biases to matter."""
    directory = save_encoder(tmp_path_factory.mktemp("whisper"), "whisper")
    network = transformers.AutoModel.from_pretrained(directory)
    for name, weight in network.encoder.named_parameters():
        if "embed_positions" not in name:
            weight.data += torch.randn_like(weight) * (0.05 if "conv" in name else 0.3)
    network.save_pretrained(directory)
    return directory


def compute_library_states(directory, log_mel):
    """Return (layers + 1, frames, channels), without the last layer normalization."""
    encoder = transformers.AutoModel.from_pretrained(directory).encoder
    encoder.config.max_source_positions = position_count = len(log_mel) // 2
    positions = encoder.embed_positions.weight[:position_count]
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    encoder.layer_norm = torch.nn.Identity()
    with torch.no_grad():
        inputs = torch.tensor(log_mel.T[None], dtype=torch.float32)
        return np.concatenate(encoder(inputs, output_hidden_states=True).hidden_states)


def load_quantized_extractor(directory):
    config = WhisperLayersConfig(kind="quantized_whisper", model=str(directory), layer_count=2)
    extractor = FEATURE_EXTRACTORS.create_component(config)
    extractor.load_resources()
    return extractor


def test_the_quantized_graph_matches_librosa_and_transformers(whisper_directory):
    librosa = pytest.importorskip("librosa")
    samples = NOISE[:15_900] * np.logspace(0, -1.1, 15_900, dtype="float32")
    options = {"sr": 16_000, "n_fft": 400, "hop_length": 160, "n_mels": 80}
    mel = librosa.feature.melspectrogram(y=samples - samples.mean(), **options).T
    mel[:, 61:] *= 0.05
    power = mel[:, 2:61].sum(axis=1)
    log_mel = (np.log10(np.maximum(mel / power.max(), 1e-6)) + 5.5) / 4
    weights = np.clip((np.log10(power / power.max())[::2] + 3) / 1.5, 0, 1)
    states = compute_library_states(whisper_directory, log_mel)
    expected = np.average(states, axis=1, weights=weights).ravel()
    actual = load_quantized_extractor(whisper_directory).extract_features(samples, None)
    np.testing.assert_allclose(actual[0], expected, atol=0.05 * expected.std())


def test_quantized_features_ignore_level_offset_and_long_silence(whisper_directory):
    extractor = load_quantized_extractor(whisper_directory)
    samples = np.pad(NOISE - NOISE.mean(), 3200)
    expected = extractor.extract_features(samples, None)
    for changed in (samples * 1e-3, samples + 0.05, np.pad(samples, 48_000)):
        np.testing.assert_allclose(extractor.extract_features(changed, None), expected, atol=0.01)
    for unusual in (NOISE[:1], 0 * NOISE, np.resize(NOISE, 31 * 16_000)):
        assert np.isfinite(extractor.extract_features(unusual, None)).all()


def build_finetuned_model(directory, **changes):
    network = {"model": str(directory), "layer_count": 2, "trainable_layer_count": 1} | changes
    training = {"epochs": 4, "learning_rate": 0.01, "crop": 40, "batch_size": 8}
    return {"extends": "whisper_finetuned", "network": network, "training": training}


def test_the_keras_encoder_matches_transformers(whisper_directory):
    config = load_config({"models": {"tuned": build_finetuned_model(whisper_directory)}})
    decibels = FEATURE_EXTRACTORS.create_component(
        config.features["whisper_log_mel"].model_copy(update={"speech_only": False})
    ).extract_features(samples := np.pad(NOISE, 400), 1.05)[:100]
    preprocessor = transformers.WhisperFeatureExtractor()
    log_mel = preprocessor(samples, sampling_rate=16_000).input_features[0].T[:100]
    network = ESTIMATORS.create_component(config.models["tuned"].network).build_network(
        decibels.shape, 3
    )
    expected = compute_library_states(whisper_directory, log_mel)[-1]
    np.testing.assert_allclose(
        network.compute_hidden_states(decibels[None])[0], expected, atol=2e-3
    )


def test_fine_tuning_changes_only_the_chosen_layers(tmp_path, manifest, whisper_directory):
    overrides = build_overrides(manifest, {"tuned": build_finetuned_model(whisper_directory)})
    run_jobs(tmp_path, overrides)
    assert count_planned_work(tmp_path, overrides) == {}
    fit_directory = tmp_path / "results/fits/calls/tuned/holdout/seed0/fold0"
    layer_size, head_size = 6 * 16 * 16 + 9 * 16, 17 * 5
    assert read_provenance_json(fit_directory)["parameters"] == layer_size + head_size
    bundle = Bundle.load(fit_directory / "model.npz")
    for name, array in load_whisper_weights(bundle.metadata.spec.model.network).arrays.items():
        is_unchanged = any(np.array_equal(array.T, weight) for weight in bundle.weights)
        assert is_unchanged != name.startswith("layers.1."), name
    losses = read_report_table(tmp_path, "curves").train_loss
    assert losses.iloc[-1] < losses.iloc[0]
    recorded = read_report_table(tmp_path, "predictions").query("selection == 'last'")[:1]
    actual = Recognizer(bundle).predict(recorded.path.iloc[0])
    np.testing.assert_allclose(actual.filter(like="p_"), recorded.filter(like="p_"), atol=1e-4)


def test_invalid_whisper_settings_are_named(tmp_path, whisper_directory):
    from safetensors.numpy import load_file, save_file

    def build_network(directory, shape=(100, 80), **changes):
        config = load_config({"models": {"tuned": build_finetuned_model(directory, **changes)}})
        ESTIMATORS.create_component(config.models["tuned"].network).build_network(shape, 3)

    with pytest.raises(UserError, match="trainable_layer_count=3 exceeds layer_count=2"):
        build_network(whisper_directory, trainable_layer_count=3)
    with pytest.raises(UserError, match="expected layer_count up to 2, found 5"):
        build_network(whisper_directory, layer_count=5)
    with pytest.raises(UserError, match=r"80 log-mel bands.*found shape \(100, 39\)"):
        build_network(whisper_directory, (100, 39))
    with pytest.raises(UserError, match="expected a Whisper model, found hubert"):
        build_network(save_encoder(tmp_path / "hubert", "hubert"))
    path = save_encoder(tmp_path, "whisper") / "model.safetensors"
    save_file({k: v for k, v in load_file(path).items() if "layers.1.fc1" not in k}, path)
    with pytest.raises(UserError, match=r"layers\.1\.fc1"):
        build_network(tmp_path)
