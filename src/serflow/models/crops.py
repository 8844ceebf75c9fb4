"""The crops that a network with `training.crop` sees in evaluation."""

import math
from typing import Any

import numpy as np


def extract_evaluation_crops(features: Any, crop: int | None) -> Any:
    """Return crops that cover each clip. A crop that passes the end continues at the start.

    `features` is a NumPy or JAX array of shape (clips, frames, coefficients), and the result has
    shape (clips, crops, `crop`, coefficients).
    """
    if not crop:
        return features[:, None]
    frame_count = features.shape[1]
    starts = np.linspace(0, frame_count, math.ceil(frame_count / crop), endpoint=False, dtype=int)
    return features[:, (starts[:, None] + np.arange(crop)) % frame_count]
