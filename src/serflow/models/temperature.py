"""Temperature scaling (Guo et al., ICML 2017). It never changes the most probable class."""

import numpy as np

MIN_TEMPERATURE, MAX_TEMPERATURE = 0.01, 100.0
_MIN_PROBABILITY = 1e-30


def fit_temperature(logits: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray) -> float:
    """Return the divisor of `logits`, of shape (clips, classes), with the lowest cross-entropy.

    The labels are smoothed by one clip's weight, so that a held-out set without errors does not
    give probabilities of 1.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    clip_count, class_count = logits.shape
    targets = (clip_count * np.eye(class_count)[labels] + 1 / class_count) / (clip_count + 1)

    def compute_loss(log_temperature: float) -> float:
        losses = -(targets * log_softmax(logits / np.exp(log_temperature), axis=1)).sum(axis=1)
        return float(np.average(losses, weights=sample_weights))

    bounds = np.log([MIN_TEMPERATURE, MAX_TEMPERATURE])
    return float(np.exp(minimize_scalar(compute_loss, bounds=bounds).x))


def compute_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _MIN_PROBABILITY))


def apply_temperature(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Rescale probabilities of shape (clips, classes)."""
    if temperature == 1:
        return probabilities
    logits = compute_logits(probabilities) / temperature
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
