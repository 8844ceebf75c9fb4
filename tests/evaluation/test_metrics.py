import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as oracle

from serflow.config.loading import load_config
from serflow.corpora.corpus import Corpus
from serflow.evaluation.bootstrap import METRICS, Outcomes
from serflow.evaluation.metrics import SCORE_COLUMNS, compute_scores, tabulate_scores
from serflow.evaluation.reliability import bin_confidences, compute_calibration_error


def compute_expected_metrics(table, weights=None):
    labels, classes, options = table.emotion, sorted({*table.emotion}), {"sample_weight": weights}
    areas = [oracle.roc_auc_score(labels == c, table[f"p_{c}"], **options) for c in classes]
    war = oracle.accuracy_score(labels, table.predicted, **options)
    options |= {"labels": classes, "average": "macro"}
    uar = oracle.recall_score(labels, table.predicted, **options)
    f1 = oracle.f1_score(labels, table.predicted, **options)
    return 100 * np.array([war, uar, f1, np.mean(areas)])


@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learn(make_predictions, default_config, seed):
    table = make_predictions(seed)
    scores = compute_scores(table, default_config, {})
    np.testing.assert_allclose(scores[list(METRICS)].iloc[0], compute_expected_metrics(table))

    weights = np.random.default_rng(seed).poisson(1, 300).astype(float)
    classes = pd.Index(["angry", "happy", "sad"])
    labels, predicted = classes.get_indexer(table.emotion), classes.get_indexer(table.predicted)
    outcomes = Outcomes(labels, predicted, table.filter(like="p_").to_numpy())
    actual = outcomes.compute_metrics(weights[:, None])[0]
    np.testing.assert_allclose(actual, compute_expected_metrics(table, weights))


def test_a_class_without_test_clips_does_not_count(make_predictions, default_config):
    table = make_predictions().query("emotion != 'sad'")
    assert "sad" in {*table.predicted}
    scores = compute_scores(table, default_config, {})
    np.testing.assert_allclose(scores[list(METRICS)].iloc[0], compute_expected_metrics(table))


@pytest.mark.parametrize(("protocol", "unit"), [("random5", "id"), ("speakers", "speaker")])
def test_intervals_agree_with_scipy(make_predictions, default_config, protocol, unit):
    table = make_predictions(protocol=protocol)
    table.loc[table.speaker < 2, "predicted"] = table.emotion  # so that speakers differ
    is_true = pd.get_dummies(table.emotion).to_numpy()
    is_predicted = pd.get_dummies(table.predicted).to_numpy()
    members = list(table.groupby(unit).indices.values())

    def compute_statistics(picks):
        rows = np.concatenate([members[pick] for pick in picks])
        true, predicted = is_true[rows], is_predicted[rows]
        correct = (true & predicted).sum(0)
        f1 = 2 * correct / (true.sum(0) + predicted.sum(0))
        return 100 * np.array(
            [correct.sum() / len(rows), np.mean(correct / true.sum(0)), f1.mean()]
        )

    options = {"n_resamples": 2000, "method": "percentile", "vectorized": False, "rng": 1}
    result = stats.bootstrap([np.arange(len(members))], compute_statistics, **options)
    [row] = compute_scores(table, default_config, {}).to_dict("records")
    for metric, low, high in zip(METRICS, *result.confidence_interval, strict=False):
        actual = row[f"{metric}_low"], row[f"{metric}_high"]
        assert actual == pytest.approx((low, high), abs=0.1 * (high - low))
    assert row["resampled"] == {"id": "300 clips", "speaker": "6 speakers"}[unit]


def test_a_group_protocol_resamples_its_manifest_column(make_predictions, default_config):
    protocol = {"kind": "leave_one_group_out", "group_column": "session"}
    config = load_config({"protocols": {"sessions": protocol}})
    table = make_predictions(protocol="sessions")
    index = table[["id"]].assign(session=(table.id % 5).astype(str))[::-1]
    actual = compute_scores(table, config, {"c": Corpus("c", "C", index, index)})
    by_speaker = table.assign(protocol="speakers", speaker=table.id % 5)
    expected = compute_scores(by_speaker, default_config, {})
    assert (actual.uar_low[0], actual.uar_high[0]) == (expected.uar_low[0], expected.uar_high[0])
    assert actual.resampled[0] == "5 groups by session"


def test_conditions_are_scored_separately_and_empty_means_clean(make_predictions, default_config):
    clean, noisy = make_predictions(condition=""), make_predictions(skill=0, condition="noise")
    scores = compute_scores(pd.concat([clean, noisy]), default_config, {}).set_index("condition")
    assert scores.war["clean"] == pytest.approx(compute_expected_metrics(clean)[0])
    assert scores.war["noise"] == pytest.approx(compute_expected_metrics(noisy)[0])


def test_seeds_are_averaged_but_add_no_clips(make_predictions, make_scorer):
    def summarize_runs(*runs):
        scorer = make_scorer(*runs)
        return tabulate_scores(scorer, scorer.predictions[SCORE_COLUMNS]).iloc[0]

    runs = [make_predictions(seed) for seed in range(3)]
    row, wars = summarize_runs(*runs), [compute_expected_metrics(run)[0] for run in runs]
    expected = np.mean(wars), np.std(wars, ddof=1), max(wars), 300
    assert (row.war, row.war_sd, row.war_max, row.clips) == pytest.approx(expected)
    copies = summarize_runs(runs[0], runs[0].assign(seed=1))
    assert copies.war_low == pytest.approx(summarize_runs(runs[0]).war_low)


def test_scores_by_emotion_are_the_recalls(make_predictions, make_scorer):
    scorer = make_scorer(table := make_predictions())
    rows = tabulate_scores(scorer, scorer.predictions[["emotion"]], ["war"]).sort_values("emotion")
    expected = 100 * oracle.recall_score(table.emotion, table.predicted, average=None)
    np.testing.assert_allclose(rows.war, expected)


def test_calibration_error_of_a_worked_example():
    # Three clips at 1.0, of which two are right; one right clip at 0.6.
    table = pd.DataFrame({"emotion": [*"aabb"], "predicted": [*"aaab"], "p_a": [1, 1, 1, 0.4]})
    bins = bin_confidences(table.assign(p_b=1 - table.p_a))
    np.testing.assert_allclose(bins, [[1, 60, 100], [3, 100, 200 / 3]])
    assert compute_calibration_error(bins) == pytest.approx((40 + 100) / 4)
