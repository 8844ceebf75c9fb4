"""Paired comparisons of models with a baseline, on the same clips and seeds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from serflow.evaluation.bootstrap import METRICS, Estimate, Scorer
from serflow.evaluation.metrics import SCORE_COLUMNS, group_rows
from serflow.evaluation.significance import (
    TTest,
    Variance,
    adjust_holm,
    compute_sign_flip_p,
    compute_t_test,
    estimate_mean_variance,
)
from serflow.storage.records import BEST_ON_TEST, CLEAN


class Pair(NamedTuple):
    """A model and the baseline on one corpus and protocol, over the seeds that both have.

    Attributes
    ----------
    key
        The model's values of `SCORE_COLUMNS`.
    rows, baseline_rows
        Row indices into the scorer's predictions.
    difference
        The model's metrics minus the baseline's, in points.
    """

    key: dict[str, str]
    rows: np.ndarray
    baseline_rows: np.ndarray
    difference: Estimate


def pair_models(scorer: Scorer, baseline: str) -> list[Pair]:
    """Pair the clean predictions. `best_on_test` is compared only with `best_on_test`."""
    groups = [
        (dict(zip(SCORE_COLUMNS, key, strict=True)), rows)
        for (*key, condition), rows in group_rows(scorer.predictions, [*SCORE_COLUMNS, "condition"])
        if condition == CLEAN
    ]

    def get_stratum(key: dict[str, str]) -> tuple[str, str, bool]:
        return key["corpus"], key["protocol"], key["selection"] == BEST_ON_TEST

    baselines = {get_stratum(key): rows for key, rows in groups if key["model"] == baseline}
    pairs = []
    for key, all_rows in groups:
        if key["model"] == baseline or (others := baselines.get(get_stratum(key))) is None:
            continue
        seeds = np.intersect1d(scorer.seeds[all_rows], scorer.seeds[others])
        if len(seeds):
            rows, others = (part[np.isin(scorer.seeds[part], seeds)] for part in (all_rows, others))
            difference = scorer.estimate_metrics(rows) - scorer.estimate_metrics(others)
            pairs.append(Pair(key, rows, others, difference))
    return pairs


def compare_across_units(scorer: Scorer, pairs: Sequence[Pair], metric: str) -> pd.DataFrame:
    """Test each pair against the sampling of clips or speakers, given the trained models.

    Returns
    -------
    pd.DataFrame
        `SCORE_COLUMNS`, `difference` in points with `_sd`, `_low` and `_high`, `seeds`, `p` and
        `p_holm`.
    """
    return _add_holm_column(
        [
            pair.key
            | pair.difference.summarize_metric(metric, "difference")
            | {"seeds": len(pair.difference.by_seed)}
            | {"p": compute_sign_flip_p(_compute_unit_differences(scorer, pair, metric))}
            for pair in pairs
        ]
    )


def _compute_unit_differences(scorer: Scorer, pair: Pair, metric: str) -> np.ndarray:
    """Return each unit's additive contribution to the difference of the metric, over all seeds.

    Macro F1 is linearized at the mean of both models' counts, which swapping them preserves.
    """
    rows = np.concatenate([pair.rows, pair.baseline_rows])
    contributions = np.repeat([1.0, -1.0], [len(pair.rows), len(pair.baseline_rows)])
    for is_seed in scorer.seeds[rows] == np.unique(scorer.seeds[rows])[:, None]:
        labels, predicted = scorer.labels[rows[is_seed]], scorer.predicted[rows[is_seed]]
        contributions[is_seed] *= _linearize_metric(labels, predicted, metric)
    return np.bincount(scorer.encode_units(rows), contributions)


def _linearize_metric(labels: np.ndarray, predicted: np.ndarray, metric: str) -> np.ndarray:
    is_correct = labels == predicted
    if metric == "war":
        return is_correct / len(labels)
    if metric == "uar":
        return is_correct / np.bincount(labels)[labels] / len(np.unique(labels))
    size = max(labels.max(), predicted.max()) + 2
    predicted = predicted % size  # -1, a class without test clips, becomes the last
    totals = np.bincount(np.append(labels, predicted), minlength=size)[predicted]
    correct = np.bincount(labels[is_correct], minlength=size)[predicted]
    return (is_correct - correct / totals) / totals / len(np.unique(labels))


def compare_across_seeds(
    scorer: Scorer, pairs: Sequence[Pair], metric: str, clip_counts: Mapping[str, int]
) -> pd.DataFrame:
    """Test each model's mean difference over corpora against seed and sampling noise together.

    Parameters
    ----------
    clip_counts
        The size of each corpus.

    Returns
    -------
    pd.DataFrame
        `model`, `protocol`, `selection`, `corpora` (the difference on each corpus that has two
        seeds or more), their `mean` with `_low` and `_high`, `runs`, `p` and `p_holm`.
    """
    groups: dict[tuple[str, ...], dict[str, Pair]] = {}
    for pair in pairs:
        if len(pair.difference.by_seed) > 1:
            key = tuple(pair.key[column] for column in SCORE_COLUMNS[1:])
            groups.setdefault(key, {})[pair.key["corpus"]] = pair
    rows: list[dict[str, Any]] = []
    for key, by_corpus in groups.items():
        means, variances = {}, []
        for corpus, pair in by_corpus.items():
            means[corpus] = pair.difference.by_seed[:, METRICS.index(metric)].mean()
            variances += _estimate_variance(scorer, pair, metric, clip_counts[corpus])
        test = _test_mean_of_corpora(list(means.values()), variances)
        run_count = sum(len(pair.difference.by_seed) for pair in by_corpus.values())
        rows.append(
            dict(zip(SCORE_COLUMNS[1:], key, strict=True))
            | {"corpora": means, "mean": test.estimate, "mean_low": test.low}
            | {"mean_high": test.high, "runs": run_count, "p": test.p}
        )
    return _add_holm_column(rows)


def _estimate_variance(scorer: Scorer, pair: Pair, metric: str, clip_count: int) -> list[Variance]:
    """All seeds draw on one corpus, so their mean has a variance that more seeds do not reduce."""
    difference, index = pair.difference, METRICS.index(metric)
    seed_count, unit_count = len(difference.by_seed), difference.unit_count
    variance = estimate_mean_variance(difference.by_seed[:, index])
    test_count = len(pair.rows) / seed_count
    if test_count < scorer.count_clips(pair.rows):  # overlapping hold-outs: Nadeau and Bengio
        factor = 1 + seed_count * test_count / (clip_count - test_count)
        return [variance._replace(value=factor * variance.value)]
    # Every seed tests the same clips, so only the bootstrap shows their sampling noise.
    sampling = np.nanvar(difference.resampled[:, index]) * unit_count / max(1, unit_count - 1)
    return [variance, Variance(sampling, max(1, unit_count - 1))]


def _test_mean_of_corpora(means: list[float], variances: list[Variance]) -> TTest:
    scaled = [variance._replace(value=variance.value / len(means) ** 2) for variance in variances]
    return compute_t_test(float(np.mean(means)), scaled)


def _add_holm_column(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    if rows:
        table["p_holm"] = table.groupby(table.selection == BEST_ON_TEST).p.transform(adjust_holm)
    return table
