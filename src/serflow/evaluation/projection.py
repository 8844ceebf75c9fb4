"""The autoencoder of GM-TCNet's Fig. 15, and how well its 2-D code separates labels."""

import warnings

import numpy as np
import pandas as pd

from serflow.evaluation.bootstrap import Scorer

ENCODER_WIDTHS, DECODER_WIDTHS = (64, 16, 8, 2), (8, 16, 128)
MAX_EPOCHS = 400
NEIGHBOR_COUNT = 5
MAX_INPUT_WIDTH = 64
MAX_TRAINING_CLIP_COUNT = 2000


def project_embeddings(embeddings: np.ndarray, is_training: np.ndarray, seed: int) -> np.ndarray:
    """Return 2-D codes of shape (clip_count, 2).

    Parameters
    ----------
    embeddings
        Of shape (clip_count, width). Wider ones than `MAX_INPUT_WIDTH` are first reduced to
        their principal components.
    is_training
        Of shape (clip_count,). Only these clips, up to `MAX_TRAINING_CLIP_COUNT`, are fitted.
    seed
        For the initial weights and the batches.
    """
    from sklearn.decomposition import PCA
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import StandardScaler

    rows = np.random.default_rng(seed).permutation(np.flatnonzero(is_training))
    rows = np.sort(rows[:MAX_TRAINING_CLIP_COUNT])
    code = StandardScaler().fit(embeddings[rows]).transform(embeddings)
    if code.shape[1] > MAX_INPUT_WIDTH:
        pca = PCA(min(MAX_INPUT_WIDTH, len(rows)), random_state=seed).fit(code[rows])
        code = pca.transform(code) / np.sqrt(pca.explained_variance_.mean())
    autoencoder = MLPRegressor(
        hidden_layer_sizes=ENCODER_WIDTHS + DECODER_WIDTHS,
        activation="tanh",
        batch_size=min(64, len(rows)),
        max_iter=MAX_EPOCHS,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        autoencoder.fit(code[rows], code[rows])
    for layer in range(len(ENCODER_WIDTHS)):
        code = np.tanh(code @ autoencoder.coefs_[layer] + autoencoder.intercepts_[layer])
    return code


def measure_separability(points: pd.DataFrame, label: str) -> dict[str, float]:
    """Return the UAR of a nearest-neighbor vote in the plane, from training to test points.

    `points` has the columns `id`, `partition`, `x`, `y` and `label`. The result has `uar` in
    percent with its interval, and `chance`.
    """
    from scipy.spatial import KDTree

    train, test = (points[points.partition == partition] for partition in ("train", "test"))
    codes, classes = pd.factorize(train[label], sort=True)
    ranks = range(1, 1 + min(NEIGHBOR_COUNT, len(train)))
    neighbors = KDTree(train[["x", "y"]]).query(test[["x", "y"]], ranks)[1]
    votes = np.eye(len(classes))[codes[neighbors]].sum(axis=1)
    votes = test.assign(emotion=test[label], predicted=classes[votes.argmax(1)], unit="", seed=0)
    estimate = Scorer(votes).estimate_metrics(np.arange(len(test)))
    return estimate.summarize_metric("uar") | {"chance": 100 / test[label].nunique()}
