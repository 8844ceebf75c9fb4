import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as oracle

from serflow.evaluation.comparison import compare_across_seeds, compare_across_units, pair_models
from serflow.evaluation.significance import adjust_holm, compute_sign_flip_p


def compare_units(scorer, metric):
    return compare_across_units(scorer, pair_models(scorer, "m"), metric).iloc[0]


def test_a_comparison_of_war_on_one_seed_is_mcnemars_test(make_predictions, make_scorer):
    baseline, better = make_predictions(), make_predictions(skill=1.5, model="better")
    row = compare_units(make_scorer(baseline, better, better.assign(seed=1)), "war")
    gains = (better.emotion == better.predicted) * 1 - (baseline.emotion == baseline.predicted)
    assert row.p == pytest.approx(stats.binomtest((gains > 0).sum(), (gains != 0).sum()).pvalue)
    assert (row.difference, row.seeds) == pytest.approx((100 * gains.mean(), 1))
    width = 2 * 100 * 1.96 * gains.sem()
    assert row.difference_high - row.difference_low == pytest.approx(width, rel=0.1)


def test_the_metric_drives_the_test(make_predictions, make_scorer):
    """One model misses 20 clips of the smallest class, and the other 20 of the largest."""
    table = make_predictions().assign(predicted=lambda rows: rows.emotion)
    baseline, other = table.copy(), table.assign(model="other")
    baseline.loc[table.index[table.emotion == "angry"][:20], "predicted"] = "happy"
    other.loc[table.index[table.emotion == "sad"][:20], "predicted"] = "happy"
    war, uar = (compare_units(make_scorer(baseline, other), metric) for metric in ("war", "uar"))
    assert (war.difference, war.p) == pytest.approx((0, 1))
    recalls = [oracle.balanced_accuracy_score(t.emotion, t.predicted) for t in (other, baseline)]
    assert uar.difference == pytest.approx(100 * (recalls[0] - recalls[1]))
    assert uar.p < 0.001


@pytest.mark.parametrize("metric", ["uar", "macro_f1"])
def test_p_agrees_with_swapping_the_predictions(make_predictions, make_scorer, metric):
    baseline, other = make_predictions(), make_predictions(skill=1.36, model="other")
    is_true, first, second = (
        pd.get_dummies(column).to_numpy()
        for column in (other.emotion, baseline.predicted, other.predicted)
    )

    def compute_metric(is_predicted):
        correct, true = (is_predicted & is_true).sum(-2), is_true.sum(0)
        totals = true if metric == "uar" else (true + is_predicted.sum(-2)) / 2
        return (correct / totals).mean(-1)

    swaps = np.random.default_rng(0).random((4000, 300, 1)) < 0.5
    null = compute_metric(np.where(swaps, first, second)) - compute_metric(
        np.where(swaps, second, first)
    )
    expected = np.mean(np.abs(null) >= abs(compute_metric(second) - compute_metric(first)))
    assert 0.02 < expected < 0.8
    assert compare_units(make_scorer(baseline, other), metric).p == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.parametrize("seed", range(5))
def test_sign_flips_equal_exhaustive_permutation(seed):
    differences = np.append(np.random.default_rng(seed).integers(-4, 7, size=9), 6)
    test = stats.permutation_test([differences], np.sum, permutation_type="samples")
    assert compute_sign_flip_p(differences / 7) == pytest.approx(test.pvalue)
    assert compute_sign_flip_p(0 * differences) == 1


def test_many_sign_flips_approach_the_binomial_test():
    differences = np.repeat([1.0, -1.0], [10_150, 9_850])
    expected = stats.binomtest(10_150, 20_000).pvalue
    assert compute_sign_flip_p(differences) == pytest.approx(expected, rel=0.03)


def test_holm_of_a_worked_example():
    actual = adjust_holm(pd.Series([0.04, 0.01, np.nan, 0.03, 0.6]))
    np.testing.assert_allclose(actual, [0.09, 0.04, np.nan, 0.09, 0.6])


def build_hold_outs(corpus, model, correct_counts):
    """For each seed a different 100 of 500 clips, of which the given number are correct."""
    for seed, count in enumerate(correct_counts):
        predicted = np.where(np.arange(100) < count, "a", "b")
        run = {"corpus": corpus, "model": model, "protocol": "holdout", "selection": "last"}
        clips = {"seed": seed, "id": 50 * seed + np.arange(100), "speaker": ""}
        yield pd.DataFrame(run | clips | {"emotion": "a", "predicted": predicted})


def compare_seeds(make_scorer, correct_counts):
    runs = (run for key, counts in correct_counts.items() for run in build_hold_outs(*key, counts))
    scorer = make_scorer(*runs)
    return compare_across_seeds(scorer, pair_models(scorer, "m"), "war", dict.fromkeys("abc", 500))


def test_on_one_corpus_the_test_over_seeds_is_nadeau_and_bengios(make_scorer):
    baseline, other = np.array([80, 75, 83, 78, 81]), np.array([84, 76, 90, 77, 85])
    counts = {("a", "m"): baseline, ("a", "x"): [*other, 99]}  # the sixth seed has no partner
    row, differences = compare_seeds(make_scorer, counts).iloc[0], other - baseline
    error = np.sqrt((1 / 5 + 100 / 400) * differences.var(ddof=1))
    assert row.p == pytest.approx(2 * stats.t.sf(differences.mean() / error, 4))
    expected = stats.t.interval(0.95, 4, differences.mean(), error)
    assert (row.mean_low, row.mean_high) == pytest.approx(expected)


def test_corpora_have_equal_weights_and_their_own_variances(make_scorer):
    first, second = np.array([1, 2, 3]), np.array([16, -4, 6])
    counts = {("a", "m"): [70] * 3, ("a", "x"): 70 + first, ("b", "m"): [50] * 3}
    counts |= {("b", "x"): 50 + second, ("c", "m"): [10], ("c", "x"): [90]}
    row = compare_seeds(make_scorer, counts).iloc[0]
    assert (row.corpora, row["mean"], row.runs) == (
        pytest.approx({"a": 2, "b": 6}),
        pytest.approx(4),
        6,
    )
    welch = stats.ttest_ind(first, -second, equal_var=False)
    assert row.p == pytest.approx(2 * stats.t.sf(welch.statistic / np.sqrt(1 + 3 / 4), welch.df))


def test_equal_differences_and_single_seeds_give_no_p_value(make_scorer):
    rows = compare_seeds(make_scorer, {("a", "m"): [57, 90], ("a", "x"): [58, 91]})
    assert rows[["p", "p_holm", "mean_low"]].isna().all(axis=None)
    assert not len(compare_seeds(make_scorer, {("a", "m"): [57], ("a", "x"): [70]}))
