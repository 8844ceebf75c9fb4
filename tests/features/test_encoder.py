import numpy as np
import pytest
from helpers import save_encoder

from serflow.errors import UserError
from serflow.features.encoder import EncoderConfig, EncoderExtractor

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
SAMPLE_RATE = 16_000
NOISE = np.random.default_rng(0).normal(0, 0.1, 2 * SAMPLE_RATE).astype("float32")
MODEL_TYPES = ["whisper", "wav2vec2", "hubert", "wavlm", "wav2vec2-bert"]


def save_model(directory, model_type):
    if model_type != "wav2vec2-bert":
        return save_encoder(directory, model_type)
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    architecture = transformers.Wav2Vec2BertConfig(hidden_size=16, **sizes)
    transformers.AutoModel.from_config(architecture).save_pretrained(directory)
    transformers.SeamlessM4TFeatureExtractor().save_pretrained(directory)
    return directory


def load_extractor(directory, **changes):
    settings = {"model": str(directory), "layers": [0, 2], "statistics": ["mean", "std"]} | changes
    extractor = EncoderExtractor(EncoderConfig(kind="encoder", **settings))
    extractor.load_resources()
    return extractor


def compute_library_states(directory, model_type):
    """Run the library's own forward pass. Whisper is configured for inputs of 2 s."""
    preprocessor = transformers.AutoFeatureExtractor.from_pretrained(directory)
    network = transformers.AutoModel.from_pretrained(directory)
    if model_type == "whisper":
        network, preprocessor.n_samples = network.encoder, len(NOISE)
        network.config.max_source_positions = 100
        positions = network.embed_positions.weight[:100]
        network.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    inputs = preprocessor(NOISE, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    with torch.no_grad():
        return network(**inputs, output_hidden_states=True).hidden_states


@pytest.mark.parametrize("model_type", MODEL_TYPES)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_it_pools_the_hidden_states_of_the_library(tmp_path, model_type, precision, tolerance):
    states = compute_library_states(save_model(tmp_path, model_type), model_type)
    frames = np.hstack([states[0][0], states[2][0]])
    expected = np.concatenate([frames.mean(axis=0), frames.std(axis=0)])
    actual = load_extractor(tmp_path, precision=precision).extract_features(NOISE, None)
    np.testing.assert_allclose(actual, [expected], atol=tolerance)


@pytest.mark.parametrize(
    ("model_type", "is_pre_norm"), [*((name, False) for name in MODEL_TYPES), ("wav2vec2", True)]
)
@pytest.mark.parametrize("layer", [0, 1])
def test_a_lower_layer_equals_that_of_the_whole_model(tmp_path, model_type, is_pre_norm, layer):
    architecture = transformers.AutoConfig.from_pretrained(save_model(tmp_path, model_type))
    architecture.do_stable_layer_norm = is_pre_norm
    architecture.save_pretrained(tmp_path)
    states = compute_library_states(tmp_path, model_type)
    actual = load_extractor(tmp_path, layers=[layer], statistics=["mean"], precision="float32")
    np.testing.assert_allclose(
        actual.extract_features(NOISE, None), states[layer].mean(1), atol=1e-4
    )


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_a_batch_gives_each_clip_its_own_values(tmp_path, model_type):
    extractor = load_extractor(save_model(tmp_path, model_type), precision="float32")
    clips = [NOISE[:5000], NOISE, 3 * NOISE[9000:21_170], NOISE[:2]]
    expected = [extractor.extract_features(samples, None) for samples in clips]
    np.testing.assert_allclose(extractor.extract_batch(clips, None), expected, atol=1e-4)


@pytest.mark.parametrize("model_type", ["whisper", "wav2vec2", "wav2vec2-bert"])
def test_any_clip_gives_one_finite_frame(tmp_path, model_type):
    directory = save_model(tmp_path, model_type)
    extractor = load_extractor(directory, speech_only=True, precision="float32")
    for samples in (NOISE[:2], 0 * NOISE, np.resize(NOISE, 31 * SAMPLE_RATE)):
        values = extractor.extract_features(samples, None)
        assert values.shape == (1, 2 * 2 * 16)
        assert np.isfinite(values).all()


@pytest.mark.parametrize(
    ("setting", "has_bfloat16", "expected"),
    [("auto", True, "bfloat16"), ("auto", False, "float32"), ("float32", True, "float32")],
)
def test_the_precision_is_resolved_for_the_record(
    tmp_path, monkeypatch, setting, has_bfloat16, expected
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    extractor = load_extractor(save_model(tmp_path, "whisper"), precision=setting)
    assert extractor.get_resolved_settings() == {"precision": expected, "revision": None}


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_missing_weights_are_an_error(tmp_path, model_type):
    from safetensors.torch import load_file, save_file

    path = save_model(tmp_path, model_type) / "model.safetensors"
    weights = {key: value for key, value in load_file(path).items() if "layers.1." not in key}
    save_file(weights, path, {"format": "pt"})
    with pytest.raises(UserError, match=r"\d+ weights are missing: .*layers\.1\."):
        load_extractor(tmp_path)


def test_an_invalid_layer_or_model_is_named(tmp_path):
    with pytest.raises(UserError, match="expected layers from 0 to 2, found 3"):
        load_extractor(save_model(tmp_path / "whisper", "whisper"), layers=[3])
    transformers.BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(UserError, match="found bert"):
        load_extractor(tmp_path / "bert")
    with pytest.raises(UserError, match="expected a hub name or a directory"):
        load_extractor(tmp_path)
