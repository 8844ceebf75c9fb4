"""The eGeMAPS and ComParE functionals, computed by openSMILE."""

import threading
from typing import Any, Literal

import numpy as np

from serflow.config.base import ComponentConfig
from serflow.features.base import FeatureExtractor

_FEATURE_COUNTS = {"eGeMAPSv02": 88, "ComParE_2016": 6373}
_MIN_SECONDS = 0.2  # openSMILE returns no functionals for a shorter clip


class OpenSmileConfig(ComponentConfig):
    feature_set: Literal["eGeMAPSv02", "ComParE_2016"]
    """The name of openSMILE's feature set."""


class OpenSmileExtractor(FeatureExtractor[OpenSmileConfig]):
    config_type = OpenSmileConfig
    sample_rate = 16_000
    real_time_factor = 10
    required_packages, extra = ("opensmile",), "opensmile"
    citation = """@inproceedings{eyben2010opensmile,
  author = {Eyben, Florian and W{\\"o}llmer, Martin and Schuller, Bj{\\"o}rn},
  title = {{openSMILE}: The {Munich} Versatile and Fast Open-Source Audio Feature Extractor},
  booktitle = {Proceedings of ACM Multimedia},
  year = {2010}
}"""

    def format_description(self) -> str:
        name = self.config.feature_set
        return f"openSMILE's {_FEATURE_COUNTS[name]:,} {name.replace('_', ' ')} functionals"

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        return 1, _FEATURE_COUNTS[self.config.feature_set]

    def load_resources(self, use_gpu: bool = False) -> None:
        super().load_resources()
        self._thread_state: Any = threading.local()

    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        import opensmile

        if not hasattr(self._thread_state, "smile"):
            self._thread_state.smile = opensmile.Smile(
                opensmile.FeatureSet[self.config.feature_set]
            )
        padding = max(0, round(_MIN_SECONDS * self.sample_rate) - len(samples))
        # openSMILE converts to 16 bits, in which a sample of 1.0 or more wraps around.
        samples = np.pad(samples, (0, padding)).clip(-1, 32767 / 32768)
        return self._thread_state.smile(samples, self.sample_rate).reshape(1, -1)
