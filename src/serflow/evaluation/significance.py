"""Two-sided significance tests. scipy.stats takes a second to import, and is avoided."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

ALPHA = 0.05
_MAX_EXACT_UNIT_COUNT = 1000
_MAGNITUDE_LEVELS = 120  # divisible by 1 to 6, so that small integer ratios are kept


class Variance(NamedTuple):
    """One independent component of an estimate's variance."""

    value: float
    degrees_of_freedom: float


class TTest(NamedTuple):
    """An estimate with its 95% interval, and the p-value of the hypothesis that it is zero."""

    estimate: float
    low: float
    high: float
    p: float


def estimate_mean_variance(values: np.ndarray) -> Variance:
    """Return the variance of the mean of independent values."""
    count = len(values)
    return Variance(values.var(ddof=1) / count if count > 1 else np.nan, count - 1)


def compute_t_test(estimate: float, components: Sequence[Variance]) -> TTest:
    """Test an estimate whose variance is a sum, with Satterthwaite's degrees of freedom."""
    variance = sum(component.value for component in components)
    if not variance > 1e-18:  # equal values carry no information about the noise
        return TTest(estimate, np.nan, np.nan, np.nan)
    degrees = variance**2 / sum(value**2 / degrees for value, degrees in components)
    margin = stdtrit(degrees, 1 - ALPHA / 2) * np.sqrt(variance)
    p = 2 * stdtr(degrees, -abs(estimate) / np.sqrt(variance))
    return TTest(estimate, estimate - margin, estimate + margin, p)


def compute_mean_test(values: np.ndarray) -> TTest:
    """Return the one-sample t test of independent values."""
    return compute_t_test(values.mean(), [estimate_mean_variance(values)])


def compute_sign_flip_p(differences: np.ndarray) -> float:
    """Return the p-value of the hypothesis that paired differences have random signs.

    The test is exact for the magnitudes rounded to 120 levels; for differences of -1, 0 and 1
    it is McNemar's. Above 1,000 nonzero differences it uses the normal approximation.
    """
    if (largest := np.abs(differences).max()) < 1e-12:
        return 1.0
    levels = np.rint(differences / largest * _MAGNITUDE_LEVELS).astype(int)
    levels = levels[levels != 0] // np.gcd.reduce(levels)
    if len(levels) > _MAX_EXACT_UNIT_COUNT:
        return float(2 * ndtr(-abs(levels.sum()) / np.linalg.norm(levels)))
    # The distribution of the sum of the positive differences, up to the smaller observed sum.
    probabilities = np.zeros(1 + min(levels[levels > 0].sum(), -levels[levels < 0].sum()))
    probabilities[0] = 1
    for magnitude in np.abs(levels):
        probabilities[magnitude:] += probabilities[:-magnitude]
        probabilities /= 2
    return float(min(1, 2 * probabilities.sum()))


def adjust_holm(p: pd.Series) -> pd.Series:
    """Return the p-values with Holm's correction for multiple tests. NaN is not a test."""
    ranked = p.dropna().sort_values()
    return (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1).reindex(p.index)
