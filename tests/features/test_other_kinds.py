"""openSMILE, custom functions, concatenation and speaker normalization."""

import numpy as np
import pytest

from serflow.config.loading import load_config
from serflow.errors import UserError
from serflow.features.normalization import subtract_speaker_means
from serflow.registry import FEATURE_EXTRACTORS

NOISE = np.random.default_rng(0).normal(0, 0.1, 16_000).astype("float32")


def create_extractor(*names, **features):
    extractor = FEATURE_EXTRACTORS.create_component(
        load_config({"features": features}).get_feature_config(names)
    )
    extractor.load_resources()
    return extractor


def create_custom_extractor(directory, expression):
    path = directory / "features.py"
    path.write_text(f"def extract_features(samples, sample_rate):\n    return {expression}")
    return create_extractor("mine", mine={"kind": "custom", "file": path, "sample_rate": 8000})


@pytest.mark.parametrize(
    ("name", "feature_set"), [("egemaps", "eGeMAPSv02"), ("compare", "ComParE_2016")]
)
def test_functionals_equal_opensmile_and_exist_for_any_clip(name, feature_set):
    opensmile, extractor = pytest.importorskip("opensmile"), create_extractor(name)
    expected = opensmile.Smile(opensmile.FeatureSet[feature_set]).process_signal(NOISE, 16_000)
    np.testing.assert_array_equal(extractor.extract_features(NOISE, None), expected)
    assert expected.shape == extractor.estimate_shape(None)
    assert np.isfinite(extractor.extract_features(100 * NOISE[:9], None)).all()


def test_a_vector_covers_the_whole_clip_and_frames_cover_clip_seconds(tmp_path):
    vector_extractor = create_custom_extractor(tmp_path, "[len(samples), sample_rate]")
    assert vector_extractor.extract_features(NOISE[:123], 0.5).tolist() == [[123, 8000]]
    frame_extractor = create_custom_extractor(tmp_path, "samples.reshape(-1, 100)")
    assert frame_extractor.extract_features(NOISE[:123], 0.5).shape == (40, 100)


def test_a_function_that_returns_no_array_is_named(tmp_path):
    with pytest.raises(UserError, match=r"extract_features must return a vector .* shape \(\)"):
        create_custom_extractor(tmp_path, "None")


def test_each_file_imports_its_own_sibling_module_also_lazily(tmp_path):
    values = []
    for value in (1, 2):
        (directory := tmp_path / str(value)).mkdir()
        (directory / "sibling.py").write_text(f"VALUE = {value}")
        (directory / "f.py").write_text(
            "def extract_features(samples, sample_rate):\n"
            "    if len(samples) > 9: return [0]\n"
            "    from sibling import VALUE\n"
            "    return [VALUE]"
        )
        extractor = create_extractor("mine", mine={"kind": "custom", "file": directory / "f.py"})
        values.append(extractor.extract_features(NOISE[:9], 1).item())
    assert values == [1, 2]


def test_an_exception_in_a_function_names_its_file(tmp_path):
    with pytest.raises(UserError, match=r"features\.py: .* 8,000 samples: ZeroDivisionError"):
        create_custom_extractor(tmp_path, "1 / 0")


def test_a_list_of_feature_sets_concatenates_their_vectors():
    names = "mfez", "mfez_absolute"
    expected = np.hstack([create_extractor(name).extract_features(NOISE, None) for name in names])
    np.testing.assert_array_equal(create_extractor(*names).extract_features(NOISE, None), expected)


def test_speaker_normalization_subtracts_each_speakers_mean():
    features = np.array([[[1], [3]], [[10], [10]], [[5], [7]]], "float32")
    normalized = subtract_speaker_means(features, np.array(["a", "b", "a"]))
    assert normalized.ravel().tolist() == [-3, -1, 0, 0, 1, 3]
