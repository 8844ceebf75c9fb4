import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from serflow.evaluation import entropy
from serflow.evaluation.projection import measure_separability, project_embeddings


def compute_entropy_by_the_equations(values):
    image = np.round(255 * (values - values.min()) / (values.max() - values.min()))
    pairs = Counter()
    for (x, y), level in np.ndenumerate(image):
        block = image[max(x - 1, 0) : x + 2, max(y - 1, 0) : y + 2]
        pairs[level, round((block.sum() - level) / (block.size - 1))] += 1
    return -sum(count / image.size * math.log2(count / image.size) for count in pairs.values())


def measure_map(values):
    return entropy.compute_entropy(entropy.count_level_pairs(values))


@pytest.mark.parametrize("seed", range(4))
def test_entropy_follows_equations_12_to_14(seed):
    values = np.random.default_rng(seed).exponential(size=(40, 13)) ** 3
    assert measure_map(values) == pytest.approx(compute_entropy_by_the_equations(values))


def test_entropy_of_known_maps():
    assert measure_map(np.ones((5, 5))) == 0
    assert measure_map(np.arange(16.0).reshape(4, 4)) == pytest.approx(4)


def test_entropy_intervals_and_the_arousal_test_equal_scipy():
    values = np.random.default_rng(0).normal([[11], [10.8]], [[0.5], [0.2]], (2, 30))
    labels = {"emotion": np.repeat(["angry", "sad"], 30), "arousal": np.repeat(["high", "low"], 30)}
    clips = pd.DataFrame(dict.fromkeys(entropy.SPANS, values.ravel())).assign(corpus="c", **labels)
    angry = entropy.summarize_entropy(clips).iloc[0]
    expected = stats.ttest_1samp(values[0], 0).confidence_interval()
    assert (angry.whole_low, angry.whole_high) == pytest.approx(expected)
    row, welch = (
        entropy.compare_arousal_levels(clips).iloc[0],
        stats.ttest_ind(*values, equal_var=False),
    )
    expected = *welch.confidence_interval(), welch.pvalue
    assert (row.difference_low, row.difference_high, row.p) == pytest.approx(expected)


@pytest.mark.parametrize("width", [9, 300])
def test_the_projection_separates_clusters_and_ignores_test_clips(width):
    rng, labels, is_training = np.random.default_rng(0), np.arange(120) % 3, np.arange(120) < 90
    embeddings = rng.normal(size=(120, width)) + 3 * np.eye(3).repeat(width // 3, 1)[labels]
    code = project_embeddings(embeddings, is_training, seed=0)
    points = pd.DataFrame(code, columns=["x", "y"])
    points = points.assign(partition=np.where(is_training, "train", "test"), id=range(120))
    assert measure_separability(points.assign(label=labels), "label")["uar"] > 90
    assert measure_separability(points.assign(label=rng.permutation(labels)), "label")["uar"] < 60
    embeddings[~is_training] *= 9
    actual = project_embeddings(embeddings, is_training, seed=0)
    np.testing.assert_allclose(actual[is_training], code[is_training])
