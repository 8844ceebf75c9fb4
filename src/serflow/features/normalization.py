"""Speaker normalization. It is transductive, because it uses the test speakers' other clips."""

import numpy as np

from serflow.errors import UserError


def subtract_speaker_means(features: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Subtract each speaker's mean per coefficient from (clips, frames, coefficients).

    The clips without a speaker, which is "", count as one speaker.
    """
    if not any(speakers):
        raise UserError("speaker_normalization requires a corpus with speakers")
    normalized = features.copy()
    for speaker in set(speakers):
        rows = speakers == speaker
        normalized[rows] -= features[rows].mean(axis=(0, 1), dtype=float).astype(np.float32)
    return normalized
