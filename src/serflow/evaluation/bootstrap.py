"""WAR, UAR, macro F1 and AUC in percent, with percentile bootstrap intervals.

A resample is a vector of weights: how often it draws each clip or speaker. All resamples are
therefore scored by a few matrix multiplications.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

METRICS = ("war", "uar", "macro_f1", "auc")
RESAMPLE_COUNT = 1000
_DRAW_BLOCK_SIZE = 50
_MAX_WEIGHT_COUNT = 4_000_000  # clips × resamples in memory


class Estimate(NamedTuple):
    """Metrics averaged over seeds. Estimates on the same units use the same resamples.

    Attributes
    ----------
    by_seed
        Of shape (seed_count, len(METRICS)).
    resampled
        Of shape (RESAMPLE_COUNT, len(METRICS)): the mean over seeds of each resample.
    unit_count
        The number of clips or groups that were resampled.
    """

    by_seed: np.ndarray
    resampled: np.ndarray
    unit_count: int

    def __sub__(self, other: "Estimate") -> "Estimate":
        by_seed, resampled = self.by_seed - other.by_seed, self.resampled - other.resampled
        return Estimate(by_seed, resampled, self.unit_count)

    def summarize_metric(self, metric: str, name: str = "") -> dict[str, float]:
        """Return the mean as `name`, its 95% interval, and the standard deviation over seeds."""
        name, index = name or metric, METRICS.index(metric)
        values, resampled = self.by_seed[:, index], self.resampled[:, index]
        resampled = resampled[~np.isnan(resampled)]
        low, high = np.percentile(resampled, [2.5, 97.5]) if len(resampled) else (np.nan, np.nan)
        sd = values.std(ddof=1) if len(values) > 1 else np.nan
        return {name: values.mean(), f"{name}_sd": sd, f"{name}_low": low, f"{name}_high": high}


class Scorer:
    """Scores subsets of the rows of one table of predictions.

    Parameters
    ----------
    predictions
        With the columns `seed`, `id`, `emotion`, `predicted`, `unit` (the independently sampled
        group of the clip), and optionally `p_<emotion>`.
    """

    def __init__(self, predictions: pd.DataFrame) -> None:
        self.predictions = predictions
        self.seeds = predictions.seed.to_numpy()
        self.labels, classes = pd.factorize(predictions.emotion)
        self.predicted = classes.get_indexer(predictions.predicted)
        self._units = pd.factorize(predictions.unit, sort=True)[0]
        self._clips = pd.factorize(predictions.id, sort=True)[0]
        columns = [f"p_{name}" for name in classes]
        self._probabilities = predictions.reindex(columns=columns).to_numpy(float)
        self._cache: dict[tuple[int, int, bool], tuple[np.ndarray, np.ndarray]] = {}

    def encode_units(self, rows: np.ndarray) -> np.ndarray:
        """Number the units of `rows` from 0. The clips of a single group are the units."""
        units = self._units[rows] if np.ptp(self._units[rows]) else self._clips[rows]
        return np.unique(units, return_inverse=True)[1]

    def count_clips(self, rows: np.ndarray) -> int:
        return len(np.unique(self._clips[rows]))

    def estimate_metrics(self, rows: np.ndarray, with_auc: bool = False) -> Estimate:
        """Score each seed of the row indices `rows`, and resample their units jointly."""
        units, seeds = self.encode_units(rows), self.seeds[rows]
        unit_count, results = int(units.max()) + 1, []
        for is_seed in seeds == np.unique(seeds)[:, None]:
            seed_rows, seed_units = rows[is_seed], units[is_seed]
            key = hash((seed_rows.tobytes(), seed_units.tobytes())), unit_count, with_auc
            if key not in self._cache:  # a result with the AUC also serves requests without it
                result = self._score_seed(seed_rows, seed_units, unit_count, with_auc)
                self._cache[key] = self._cache[*key[:2], False] = result
            results.append(self._cache[key])
        points, resampled = map(np.array, zip(*results, strict=True))
        return Estimate(points, _average_defined(resampled), unit_count)

    def _score_seed(
        self, rows: np.ndarray, units: np.ndarray, unit_count: int, with_auc: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self._probabilities[rows] if with_auc else None
        outcomes = Outcomes(self.labels[rows], self.predicted[rows], probabilities)
        weights, step = draw_weights(unit_count), max(1, _MAX_WEIGHT_COUNT // len(rows))
        resampled = [
            outcomes.compute_metrics(weights[units, start : start + step].astype(np.float32))
            for start in range(0, RESAMPLE_COUNT, step)
        ]
        return outcomes.compute_metrics(np.ones((len(rows), 1)))[0], np.concatenate(resampled)


class Outcomes:
    """The test clips of one run. Only the classes that have a test clip count.

    Parameters
    ----------
    labels, predicted
        Class indices of shape (clip_count,).
    probabilities
        Of shape (clip_count, class_count). Without them, the AUC is NaN.
    """

    def __init__(
        self, labels: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray | None = None
    ) -> None:
        classes = pd.unique(labels)
        is_true, is_predicted = labels == classes[:, None], predicted == classes[:, None]
        self._indicators = np.concatenate([is_true, is_predicted, is_true & is_predicted])
        self._ranking = None
        if probabilities is not None:
            is_scored = ~np.isnan(probabilities[0, classes])
            if is_scored.any():
                self._ranking = _Ranking(probabilities[:, classes[is_scored]].T, is_true[is_scored])

    def compute_metrics(self, weights: np.ndarray) -> np.ndarray:
        """Return (resample_count, len(METRICS)) for weights of (clip_count, resample_count)."""
        counts = self._indicators.astype(weights.dtype) @ weights
        true, predicted, correct = counts.reshape(3, -1, weights.shape[1])
        with np.errstate(invalid="ignore"):
            auc = np.full(weights.shape[1], np.nan)
            if self._ranking:
                auc = _average_defined(self._ranking.compute_areas(weights))
            f1 = _average_defined(np.where(true > 0, 2 * correct / (true + predicted), np.nan))
            war, uar = correct.sum(0) / true.sum(0), _average_defined(correct / true)
        return 100 * np.column_stack([war, uar, f1, auc])


class _Ranking:
    """For each class, its positives by score, and the gaps between them that the negatives fill."""

    def __init__(self, scores: np.ndarray, is_positive: np.ndarray) -> None:
        self._positives, gaps, negatives, offset = [], [], [], 0
        for values, mask in zip(scores, is_positive, strict=True):
            positives, others = (
                np.flatnonzero(mask)[np.argsort(values[mask])],
                np.flatnonzero(~mask),
            )
            # Half of a negative goes below the positives that it ties with, and half above them.
            gaps.append(offset + np.searchsorted(values[positives], values[others], "left"))
            gaps.append(offset + np.searchsorted(values[positives], values[others], "right"))
            negatives += [others, others]
            self._positives.append(positives)
            offset += len(positives) + 1
        coordinates = np.concatenate(gaps), np.concatenate(negatives)
        halves = np.full(len(coordinates[0]), 0.5, np.float32)
        self._gaps = csr_array((halves, coordinates), shape=(offset, scores.shape[1]))

    def compute_areas(self, weights: np.ndarray) -> np.ndarray:
        """Return for each class the probability that a positive outranks a negative."""
        ends = np.cumsum([len(positives) + 1 for positives in self._positives])
        areas = []
        for positives, gaps in zip(
            self._positives, np.split(self._gaps @ weights, ends), strict=False
        ):
            below, own = np.cumsum(gaps, axis=0, out=gaps), weights[positives]
            areas.append(np.einsum("ij,ij->j", own, below[:-1]) / (own.sum(0) * below[-1]))
        return np.array(areas)


@lru_cache(maxsize=32)
def draw_weights(unit_count: int) -> np.ndarray:
    """Return how often each resample draws each unit, of shape (unit_count, RESAMPLE_COUNT)."""
    rng, weights = np.random.default_rng(0), np.empty((RESAMPLE_COUNT, unit_count), np.uint8)
    for block in weights.reshape(-1, _DRAW_BLOCK_SIZE, unit_count):
        draws = rng.integers(unit_count, size=block.shape)
        draws += unit_count * np.arange(len(block))[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=block.size).reshape(block.shape)
    return weights.T.copy()


def _average_defined(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
