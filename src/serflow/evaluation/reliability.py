"""How well the probability of the predicted class matches the accuracy."""

import numpy as np
import pandas as pd

BIN_COUNT = 10


def get_confidences(predictions: pd.DataFrame) -> np.ndarray:
    """Return for each row the probability of its `predicted` class."""
    codes, classes = pd.factorize(predictions.predicted)
    probabilities = predictions[[f"p_{name}" for name in classes]].to_numpy(float)
    return probabilities[np.arange(len(codes)), codes]


def bin_confidences(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return `count`, `confidence` and `accuracy` in percent for each nonempty equal-width bin."""
    confidences = get_confidences(predictions)
    is_correct = predictions.emotion.to_numpy() == predictions.predicted.to_numpy()
    bins = np.minimum(confidences * BIN_COUNT, BIN_COUNT - 1).astype(int)
    bins = np.unique(bins, return_inverse=True)[1]
    counts = np.bincount(bins)
    confidence, accuracy = (100 * np.bincount(bins, x) / counts for x in (confidences, is_correct))
    return pd.DataFrame({"count": counts, "confidence": confidence, "accuracy": accuracy})


def compute_calibration_error(bins: pd.DataFrame) -> float:
    """Return the expected calibration error in points, from the table of `bin_confidences`."""
    return float(np.average((bins.confidence - bins.accuracy).abs(), weights=bins["count"]))
