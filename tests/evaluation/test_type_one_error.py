"""Simulate two models of equal expected scores, and count the rejections at the 5% level.

Each model has its own easy and hard clips or speakers, which all seeds share. Set
SERFLOW_SIMULATION_COUNT for more precise rates, and pass -s to see them.
"""

import os

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from serflow.evaluation.bootstrap import Scorer
from serflow.evaluation.comparison import compare_across_seeds, compare_across_units, pair_models
from serflow.evaluation.entropy import SPANS, compare_arousal_levels
from serflow.evaluation.significance import compute_mean_test

SIMULATION_COUNT = int(os.environ.get("SERFLOW_SIMULATION_COUNT", "100"))
CLIP_COUNT, SPEAKER_COUNT, SEED_COUNT = 200, 10, 5
LABELS = np.repeat([0, 1, 2], [110, 60, 30])


def simulate_corpus(rng, corpus, protocol, seed_noise):
    """`seed_noise` is the standard deviation of a run's skill, in probits."""
    speakers = np.arange(CLIP_COUNT) % SPEAKER_COUNT
    skills = rng.normal(0.5, 1, CLIP_COUNT) + rng.normal(0, 1, (2, CLIP_COUNT))
    if protocol == "speakers":
        skills += rng.normal(0, 0.5, (2, SPEAKER_COUNT))[:, speakers]
    test_count = CLIP_COUNT // 5 if protocol == "holdout" else CLIP_COUNT
    tested = np.array([rng.permutation(CLIP_COUNT)[:test_count] for _ in range(SEED_COUNT)])
    model, seed, _ = np.indices((2, *tested.shape))
    clips = tested[None].repeat(2, axis=0)
    noise = rng.normal(0, seed_noise, (2, SEED_COUNT, 1)) + rng.normal(0, 0.5, clips.shape)
    wrong_labels = (LABELS[clips] + rng.integers(1, 3, clips.shape)) % 3
    predicted = np.where(skills[model, clips] + noise > 0, LABELS[clips], wrong_labels)
    units = speakers[clips] if protocol == "speakers" else clips
    columns = {"model": model, "seed": seed, "id": clips, "unit": units}
    columns |= {"emotion": LABELS[clips], "predicted": predicted}
    run = {"corpus": corpus, "protocol": protocol, "selection": "last", "condition": "clean"}
    return pd.DataFrame(run | {name: values.ravel() for name, values in columns.items()})


def assert_nominal_rate(name, p_values):
    count = np.sum(np.array(p_values) < 0.05)
    print(f"{name}: {count / len(p_values):.1%} of {len(p_values)}")
    assert stats.binomtest(count, len(p_values), 0.05, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize("protocol", ["holdout", "random5", "speakers"])
def test_type_one_error_across_units(protocol):
    """This test is conditional on the trained models, so their skill does not vary by seed."""
    rng, p_values = np.random.default_rng(0), {"war": [], "uar": [], "macro_f1": []}
    for _ in range(SIMULATION_COUNT):
        scorer = Scorer(simulate_corpus(rng, "a", protocol, seed_noise=0))
        pairs = pair_models(scorer, 0)
        for metric, values in p_values.items():
            values.append(compare_across_units(scorer, pairs, metric).p[0])
    for metric, values in p_values.items():
        assert_nominal_rate(f"units, {protocol}, {metric}", values)


@pytest.mark.parametrize("protocol", ["holdout", "random5", "speakers"])
def test_type_one_error_across_seeds_with_unequal_variances(protocol):
    rng, p_values = np.random.default_rng(1), []
    for _ in range(SIMULATION_COUNT):
        tables = [
            simulate_corpus(rng, *case) for case in (("a", protocol, 0.05), ("b", protocol, 0.4))
        ]
        scorer = Scorer(pd.concat(tables, ignore_index=True))
        clip_counts = dict.fromkeys("ab", CLIP_COUNT)
        p_values.append(
            compare_across_seeds(scorer, pair_models(scorer, 0), "uar", clip_counts).p[0]
        )
    assert_nominal_rate(f"seeds, {protocol}", p_values)


def test_the_simulation_exposes_an_uncorrected_t_test():
    rng, p_values = np.random.default_rng(2), []
    for _ in range(SIMULATION_COUNT):
        table = simulate_corpus(rng, "a", "random5", seed_noise=0.05)
        scores = (table.emotion == table.predicted).to_numpy().reshape(2, SEED_COUNT, -1).mean(-1)
        p_values.append(stats.ttest_rel(*scores).pvalue)
    with pytest.raises(AssertionError):
        assert_nominal_rate("uncorrected", p_values)


def test_type_one_error_of_the_entropy_test_and_the_mean_over_corpora():
    rng, count = np.random.default_rng(3), 2 * SIMULATION_COUNT
    values = rng.normal(11, np.repeat([1, 0.2], [15, 60]), (count, 75))
    arousal = np.tile(np.repeat(["high", "low"], [15, 60]), count)
    clips = pd.DataFrame(dict.fromkeys(SPANS, values.ravel()))
    tests = compare_arousal_levels(clips.assign(corpus=clips.index // 75, arousal=arousal))
    assert_nominal_rate("entropy", tests.p[tests.frames == "whole"])
    gains = rng.normal(0, [2.8, 3, 4, 7], (10 * count, 4))
    assert_nominal_rate("mean over corpora", [compute_mean_test(row).p for row in gains])
