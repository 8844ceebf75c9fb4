import h5py
import librosa
import numpy as np
import pandas as pd
import pytest
import soundfile

from serflow.config.loading import load_config
from serflow.features.base import pad_or_crop_centered
from serflow.features.store import read_features, write_features
from serflow.storage.specs import FeaturesSpec

CONFIG = load_config()
TEXT_OPTIONS = {"win_length": 1102, "hop_length": 276, "window": "hamming"}


def build_spec(name, clip_seconds):
    return FeaturesSpec(
        version=1, settings=CONFIG.features[name], clip_seconds=clip_seconds, audio=""
    )


def compute_log_mel(samples):
    options = {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 64}
    return librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=16_000, **options))


@pytest.fixture
def index(tmp_path):
    rng = np.random.default_rng(0)
    formats = [(16_000, 1, 0.7), (48_000, 2, 3.1), (22_050, 1, 2.0), (44_100, 1, 0.001)]
    for sample_rate, channel_count, seconds in formats:
        chirp = librosa.chirp(fmin=90, fmax=4000, sr=sample_rate, duration=seconds)[:, None]
        samples = 0.3 * chirp + rng.normal(0, 0.01, (len(chirp), channel_count))
        soundfile.write(tmp_path / f"{sample_rate}.wav", samples, sample_rate)
    soundfile.write(tmp_path / "silent.wav", np.zeros(800), 8000)
    paths = sorted(tmp_path.glob("*.wav"))
    ids = [path.stem for path in paths]
    return pd.DataFrame(
        {"id": ids, "path": map(str, paths), "audio": ids, "rate": 1, "duration": 1}
    )


@pytest.mark.parametrize(
    ("name", "compute_expected"),
    [
        ("mfcc", lambda samples: librosa.feature.mfcc(y=samples, n_mfcc=39)),
        ("mfcc_text", lambda samples: librosa.feature.mfcc(y=samples, n_mfcc=39, **TEXT_OPTIONS)),
        ("log_mel", compute_log_mel),
    ],
)
def test_stored_features_equal_librosa(index, tmp_path, name, compute_expected):
    spec, clips = build_spec(name, 2.0), index.iloc[[3, 4, 2, 0, 1]]
    write_features(tmp_path / "features.h5", index, spec, thread_count=2)
    stored = read_features(tmp_path / "features.h5", clips, spec).features
    for path, actual in zip(clips.path, stored, strict=True):
        samples = librosa.load(path, sr=spec.settings.rate)[0]
        expected = compute_expected(pad_or_crop_centered(samples, 2 * spec.settings.rate)).T
        np.testing.assert_allclose(actual, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("corpus", "frame_count"), [("casia", 172), ("emodb", 188), ("ravdess", 215), ("savee", 254)]
)
def test_the_file_has_the_papers_shape_and_its_settings(index, tmp_path, corpus, frame_count):
    write_features(
        tmp_path / "features.h5", index, build_spec("mfcc", CONFIG.corpora[corpus].clip_seconds)
    )
    with h5py.File(tmp_path / "features.h5") as file:
        assert file["features"].shape == (5, frame_count, 39)
        assert [*file["ids"].asstr()] == [*index.id]
        assert file.attrs["hop"] == 512
        assert round(file.attrs["clip_seconds"] * 22_050) % 1000 == 0


def test_the_odd_sample_is_on_the_right():
    assert pad_or_crop_centered(np.array([1, 2]), 5).tolist() == [0, 1, 2, 0, 0]
    assert pad_or_crop_centered(np.arange(7), 4).tolist() == [1, 2, 3, 4]
