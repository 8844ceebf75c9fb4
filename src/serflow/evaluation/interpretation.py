"""Run a trained model over its corpus for the analyses of GM-TCNet's section 4.4."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from serflow.evaluation.entropy import compute_entropy, count_level_pairs
from serflow.evaluation.projection import project_embeddings
from serflow.models.inference import Classifier, load_classifier
from serflow.registry import ESTIMATORS
from serflow.storage.bundles import Bundle
from serflow.storage.specs import Run

_BATCH_SIZE = 32


class Example(NamedTuple):
    """A clip's input, each block's output F and the module's output, each (frames, channels)."""

    clip_id: str
    maps: list[np.ndarray]


@dataclass
class Interpretation:
    """What one trained model computes on its corpus.

    Attributes
    ----------
    clips
        The run's columns, `id`, `speaker`, `emotion`, `partition`, the 2-D code `x` and `y`,
        and for a model with feature maps the entropy in bits of each of `entropy.SPANS`.
    pooled
        The entropy of each emotion's summed histogram. None without feature maps.
    examples
        By emotion. Empty without feature maps.
    """

    run: Run
    clips: pd.DataFrame
    pooled: pd.DataFrame | None = None
    examples: dict[str, Example] = field(default_factory=dict)


def interpret_model(
    bundle: Bundle,
    features: np.ndarray,
    index: pd.DataFrame,
    partitions: np.ndarray,
    run: Run,
    network_file: Path | None = None,
) -> Interpretation:
    """Project any model's embeddings, and measure a GM-TCNet's feature maps.

    Parameters
    ----------
    bundle
        The model of one fold.
    features
        Unstandardized, of shape (clip_count, frame_count, coefficient_count).
    index
        The corpus's index, in the order of `features`.
    partitions
        Of shape (clip_count,): train, validation, test or unused, in that fold.
    run
        Identifies the rows; its seed sets the autoencoder's.
    network_file
        The Python file of a custom network.
    """
    classifier = load_classifier(bundle, features.shape[1:], network_file)
    index = index.reset_index(drop=True).assign(partition=partitions)
    clips = index[["id", "speaker", "emotion", "partition"]]
    result = Interpretation(run, pd.DataFrame(run._asdict(), clips.index).join(clips))
    spec = bundle.metadata.spec
    is_cropped = spec.model.network_training and spec.model.network_training.crop
    if ESTIMATORS.load(spec.model.network.kind).has_feature_maps and not is_cropped:
        _measure_feature_maps(result, classifier, features, index, spec.features.clip_seconds)
    embeddings = classifier.compute_embeddings(features)
    code = project_embeddings(embeddings, partitions == "train", run.seed)
    result.clips = result.clips.assign(x=code[:, 0], y=code[:, 1])
    return result


def _measure_feature_maps(
    result: Interpretation,
    classifier: Classifier,
    features: np.ndarray,
    index: pd.DataFrame,
    clip_seconds: float | None,
) -> None:
    frame_count = features.shape[1]
    fractions = index.duration / (clip_seconds or index.duration)
    unpadded_counts = np.ceil(frame_count * fractions).clip(1, frame_count).astype(int)
    # Pooled entropy grows with the number of clips, so each emotion contributes equally many.
    pool_size = index.emotion.value_counts().min()
    pooled_rows = {*index.groupby("emotion").sample(pool_size, random_state=result.run.seed).index}
    example_rows = {_select_median_clip(clips) for _, clips in index.groupby("emotion")}

    entropies = []
    histograms: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for start in range(0, len(index), _BATCH_SIZE):
        batch = classifier.compute_feature_maps(features[start : start + _BATCH_SIZE])
        for row, maps in enumerate(batch, start):
            emotion = index.emotion[row]
            lengths = {"whole": frame_count, "unpadded": unpadded_counts[row]}
            lengths["equal"] = unpadded_counts.min()
            counts = {
                span: count_level_pairs(maps[-1][(frame_count - length) // 2 :][:length])
                for span, length in lengths.items()
            }
            entropies.append({span: compute_entropy(counts[span]) for span in counts})
            if row in pooled_rows:
                totals = histograms[emotion]
                totals |= {span: totals.get(span, 0) + counts[span] for span in counts}
            if row in example_rows:
                result.examples[emotion] = Example(index.id[row], [features[row], *maps])

    result.clips = result.clips.join(pd.DataFrame(entropies))
    result.pooled = pd.DataFrame(
        {"emotion": emotion, "clips": pool_size}
        | {span: compute_entropy(totals[span]) for span in totals}
        for emotion, totals in sorted(histograms.items())
    )


def _select_median_clip(clips: pd.DataFrame) -> int:
    """Return the test clip of median duration, so that no example is chosen by its appearance."""
    candidates = clips[clips.partition == "test"] if "test" in {*clips.partition} else clips
    return int(candidates.duration.sort_values(kind="stable").index[len(candidates) // 2])
