"""Observe a fit on held-out clips, whose labels the trainer cannot read."""

import numpy as np


class Monitor:
    """A callback that keeps the curve and the predictions of the test clips, or of an inner fold.

    Attributes
    ----------
    rows
        The indices of the clips to predict.
    selected_probabilities
        Of shape (clips, classes), at the epoch that the fit selects.
    best_probabilities
        The same at the first epoch with the best accuracy on these clips, which is biased.
    scores
        For each epoch, the loss and the accuracy.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray) -> None:
        self.rows, self._labels = rows, labels
        self.selected_probabilities = self.best_probabilities = np.empty((0, 0))
        self.scores: list[tuple[float, float]] = []

    def observe_epoch(self, probabilities: np.ndarray, is_selected: bool) -> None:
        loss, accuracy = compute_loss_and_accuracy(probabilities, self._labels)
        if all(accuracy > earlier for _, earlier in self.scores):
            self.best_probabilities = probabilities
        if is_selected:
            self.selected_probabilities = probabilities
        self.scores.append((loss, accuracy))

    def get_state(self) -> list[np.ndarray]:
        return [self.selected_probabilities, self.best_probabilities, np.array(self.scores)]

    def set_state(self, state: list[np.ndarray]) -> None:
        self.selected_probabilities, self.best_probabilities, scores = state
        self.scores = [(loss, accuracy) for loss, accuracy in scores.tolist()]


def compute_loss_and_accuracy(probabilities: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    accuracy = (probabilities.argmax(axis=1) == labels).mean()
    return float(compute_cross_entropies(probabilities, labels).mean()), float(accuracy)


def compute_cross_entropies(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    true_class = probabilities[np.arange(len(labels)), labels].astype(float)
    return -np.log(np.maximum(true_class, 1e-30))
