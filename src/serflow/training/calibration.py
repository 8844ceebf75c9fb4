"""Calibrate a final model on the predictions of its config for held-out speakers."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from serflow.models.temperature import apply_temperature, compute_logits, fit_temperature


class SpeakerCalibration(NamedTuple):
    temperature: float
    predictions: pd.DataFrame
    """Each fold's probabilities at the temperature of the other folds, for an unbiased error."""


def calibrate_on_folds(
    predictions: pd.DataFrame, classes: list[str], balance_classes: bool
) -> SpeakerCalibration:
    """Fit a temperature to cross-validated `predictions` of two folds or more.

    They have the columns `fold`, `emotion` and `p_<class>`. With `balance_classes`, each class has
    the same total weight, as in the model's training.
    """
    columns = [f"p_{name}" for name in classes]
    probabilities, folds = predictions[columns].to_numpy(float), predictions.fold.to_numpy()
    logits, labels = (
        compute_logits(probabilities),
        pd.Index(classes).get_indexer(predictions.emotion),
    )
    weights = 1 / np.bincount(labels)[labels] if balance_classes else np.ones(len(labels))
    calibrated = np.empty_like(probabilities)
    for is_tested in (folds == fold for fold in np.unique(folds)):
        temperature = fit_temperature(logits[~is_tested], labels[~is_tested], weights[~is_tested])
        calibrated[is_tested] = apply_temperature(probabilities[is_tested], temperature)
    table = predictions.assign(**dict(zip(columns, calibrated.T, strict=True)))
    return SpeakerCalibration(fit_temperature(logits, labels, weights), table)


def rescale_predictions(predictions: pd.DataFrame, temperature: float) -> pd.DataFrame:
    """Apply `temperature` to the columns `p_<class>` that have values."""
    table = predictions.filter(regex="^p_").dropna(axis=1)
    values = apply_temperature(table.to_numpy(float), temperature)
    return predictions.assign(**dict(zip(table.columns, values.T, strict=True)))
