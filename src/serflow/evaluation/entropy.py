"""The 2-D entropy of a feature map: GM-TCNet's equations 12 to 14."""

import itertools

import numpy as np
import pandas as pd

from serflow.evaluation.significance import (
    adjust_holm,
    compute_mean_test,
    compute_t_test,
    estimate_mean_variance,
)

SPANS = ("whole", "unpadded", "equal")  # the frames of a map that count
_LEVEL_COUNT = 256


def to_gray_levels(values: np.ndarray) -> np.ndarray:
    """Scale to the integers 0 to 255."""
    return np.rint(255 * (values - values.min()) / (np.ptp(values) or 1)).astype(int)


def count_level_pairs(values: np.ndarray) -> np.ndarray:
    """Return the histogram of (gray level, mean of the 8 neighbors) of a 2-D map, flattened."""
    image = to_gray_levels(values)
    mean = np.rint(_sum_neighbors(image) / np.maximum(_sum_neighbors(np.ones_like(image)), 1))
    return np.bincount((_LEVEL_COUNT * image + mean.astype(int)).ravel(), minlength=_LEVEL_COUNT**2)


def _sum_neighbors(image: np.ndarray) -> np.ndarray:
    padded = np.pad(image, 1)
    columns = padded[:-2] + padded[1:-1] + padded[2:]
    return columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:] - image


def compute_entropy(counts: np.ndarray) -> float:
    """Return the entropy of a histogram in bits."""
    probabilities = counts[counts > 0] / counts.sum()
    return float(probabilities @ np.log2(1 / probabilities))


def summarize_entropy(clips: pd.DataFrame) -> pd.DataFrame:
    """Return each corpus and emotion's mean of the columns `SPANS`, with 95% t intervals."""
    rows = []
    for (corpus, emotion), group in clips.groupby(["corpus", "emotion"]):
        row = {"corpus": corpus, "emotion": emotion, "arousal": group.arousal.iloc[0]}
        row["clips"] = len(group)
        for span in SPANS:
            mean, low, high, _ = compute_mean_test(group[span].to_numpy())
            row |= {span: mean, f"{span}_low": low, f"{span}_high": high}
        rows.append(row)
    return pd.DataFrame(rows)


def compare_arousal_levels(clips: pd.DataFrame) -> pd.DataFrame:
    """Return Welch's test of high-arousal minus low-arousal clips, by corpus and span."""
    rows = []
    for (corpus, group), span in itertools.product(clips.groupby("corpus"), SPANS):
        high, low = (group[span][group.arousal == level].to_numpy() for level in ("high", "low"))
        if min(len(high), len(low)) > 1:
            variances = [estimate_mean_variance(high), estimate_mean_variance(low)]
            rows.append((corpus, span, *compute_t_test(high.mean() - low.mean(), variances)))
    columns = ["corpus", "frames", "difference", "difference_low", "difference_high", "p"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p_holm=adjust_holm(table.p.astype(float)))
