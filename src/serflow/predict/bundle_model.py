"""A bundle as a function of audio, with the extractor and the estimator of its training."""

from pathlib import Path
from typing import Any

import numpy as np

from serflow.errors import UserError
from serflow.features.base import FeatureExtractor
from serflow.models.inference import load_classifier
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS
from serflow.storage.bundles import Bundle, BundleMetadata


class BundleModel:
    """An `AudioModel`. `network` and `features` are the user's Python files, if it has any."""

    def __init__(
        self, bundle: Bundle, network: Path | str | None, features: Path | str | None
    ) -> None:
        self._metadata = metadata = bundle.metadata
        ESTIMATORS.create_component(metadata.spec.model.network).check_is_portable()
        if metadata.spec.model.speaker_normalization:
            raise UserError(
                f"{metadata.spec.name} has speaker_normalization, which needs all clips of a "
                "speaker. Train it without that to predict single recordings."
            )
        self.classes, self.window_seconds = metadata.classes, metadata.seconds
        self.extractor = _load_extractor(metadata, features)
        self.is_thread_safe = self.extractor.is_thread_safe
        silence = np.zeros(metadata.rate, np.float32)
        self.feature_shape = self.extract_features(silence, metadata.rate).shape
        self.classifier = load_classifier(bundle, self.feature_shape, network)

    def predict(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return self.classifier.predict(self.extract_features(samples, sample_rate)[None])[0]

    def extract_features(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        samples = self.extractor.preprocess_clip(samples, sample_rate, self._metadata.rate)
        return self.extractor.extract_features(samples, self._metadata.spec.features.clip_seconds)


def _load_extractor(
    metadata: BundleMetadata, user_file: Path | str | None
) -> FeatureExtractor[Any]:
    """Return the extractor with the precision and revision that it had in training."""
    spec = metadata.spec.features
    extractor = FEATURE_EXTRACTORS.create_component(spec.settings)
    for index, part in enumerate(extractor.list_parts()):
        changes = dict(metadata.resolved_features[index]) if metadata.resolved_features else {}
        if part.user_file and not user_file:
            raise UserError(
                f"{metadata.spec.name} has custom features: give {part.user_file.name}, as it was "
                "in training, with --features."
            )
        if part.user_file and user_file:
            changes["file"] = Path(user_file)
        part.config = type(part.config).model_validate(part.config.to_dict() | changes)
    if extractor.compute_source_digest() != spec.source_digest:
        raise UserError(
            f"expected {extractor.format_description()} as it was in training; its files differ"
        )
    extractor.load_resources()
    return extractor
