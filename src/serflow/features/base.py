"""The interface of feature extractors, and the preprocessing that all of them share."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from serflow.component import Component, ConfigT
from serflow.features.preprocessing import resample_for_model
from serflow.storage.digests import compute_module_digest


class FeatureExtractor(Component[ConfigT]):
    """Maps one clip to an array. Subclasses implement `sample_rate` and `extract_features`.

    Attributes
    ----------
    is_frame_level
        Whether the number of frames depends on `clip_seconds`. Otherwise a clip is one frame.
    supports_warp
        Whether `build_warp_matrix` is implemented.
    is_thread_safe, uses_gpu
        Whether threads may call `extract_features` at once, and whether it can use a GPU.
    real_time_factor
        Seconds of audio per CPU second, as a low estimate for resource requests.
    bytes_per_second, model_megabytes
        Peak memory per thread and second of a clip, and for the model, as high estimates.
    """

    is_frame_level: ClassVar[bool] = False
    supports_warp: ClassVar[bool] = False
    is_thread_safe: ClassVar[bool] = True
    uses_gpu: ClassVar[bool] = False
    real_time_factor: ClassVar[float] = 50
    bytes_per_second: ClassVar[int] = 2_000_000
    model_megabytes: ClassVar[int] = 0

    @property
    @abstractmethod
    def sample_rate(self) -> int:
        """The sample rate in Hz that `extract_features` takes."""

    @abstractmethod
    def extract_features(self, samples: np.ndarray, clip_seconds: float | None) -> np.ndarray:
        """Compute the features of one clip.

        Parameters
        ----------
        samples
            Mono float32 audio of shape (samples,) at `sample_rate`.
        clip_seconds
            The duration that a frame-level extractor pads or crops the clip to.

        Returns
        -------
        np.ndarray
            Of shape (frames, coefficients), the same for every clip.
        """

    def estimate_shape(self, clip_seconds: float | None) -> tuple[int, int]:
        """Return (frames, coefficients) for resource requests, without loading anything."""
        return 1, 1024

    def compute_source_digest(self) -> str:
        """Return the digest of the user's files that determine the features, or ""."""
        return compute_module_digest(self.user_file) if self.user_file else ""

    def list_parts(self) -> list["FeatureExtractor[Any]"]:
        """Return the extractors whose stored features make up this one's."""
        return [self]

    def load_resources(self, use_gpu: bool = False) -> None:
        """Load what `extract_features` needs, before several threads call it."""
        self.check_packages()

    def get_resolved_settings(self) -> dict[str, Any]:
        """Return the settings that `load_resources` chose, such as a precision for this CPU."""
        return {}

    @property
    def parameter_count(self) -> int:
        """The size of a pretrained model, after `load_resources`."""
        return 0

    @property
    def batch_size(self) -> int:
        """The number of clips that `extract_batch` should get at once, after `load_resources`."""
        return 1

    def extract_batch(self, clips: list[np.ndarray], clip_seconds: float | None) -> np.ndarray:
        """Return `extract_features` of each clip, with shape (clips, frames, coefficients)."""
        return np.stack([self.extract_features(samples, clip_seconds) for samples in clips])

    def build_warp_matrix(self, factor: float) -> np.ndarray:
        """Return the matrix that divides all frequencies of a frame's features by `factor`."""
        raise NotImplementedError

    def preprocess_clip(
        self, samples: np.ndarray, sample_rate: int, max_sample_rate: int | None = None
    ) -> np.ndarray:
        """Resample a clip to `self.sample_rate`. `max_sample_rate` is the training corpus's."""
        return resample_for_model(samples, sample_rate, self.sample_rate, max_sample_rate)


def pad_or_crop_centered(samples: np.ndarray, length: int) -> np.ndarray:
    """Zero-pad or crop both ends to `length`. An odd sample is added or removed on the right."""
    padding = length - len(samples)
    if padding >= 0:
        return np.pad(samples, (padding // 2, padding - padding // 2))
    return samples[-padding // 2 :][:length]
