"""What prediction needs of a model, and the models that the package contains."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from serflow.audio import MAX_CLIP_SECONDS
from serflow.errors import UserError
from serflow.features.onnx_session import WAVEFORM, WAVEFORM_SAMPLE_RATE, create_session
from serflow.features.preprocessing import resample_for_model

if TYPE_CHECKING:
    from serflow.storage.bundles import Bundle

DEFAULT_MODEL = "general"
BUILT_IN_MODELS = {
    "general": Path(__file__).with_name("general.onnx"),
    "emodb": Path(__file__).with_name("emodb.npz"),
}


class AudioModel(Protocol):
    """A function from one window of audio to class probabilities.

    Attributes
    ----------
    window_seconds
        The typical duration of its training clips.
    is_thread_safe
        Whether threads may call `predict` at once.
    """

    classes: list[str]
    window_seconds: float
    is_thread_safe: bool

    def predict(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Map mono float32 samples, with their rate in Hz, to an array of shape (classes,)."""


class OnnxModel:
    """A file from `serflow export`. `predict` requires that its input is a waveform."""

    is_thread_safe = True

    def __init__(self, path: Path) -> None:
        self._path, content = path, path.read_bytes()
        try:
            self._session = create_session(content)
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.card, self.classes = metadata["card"], [*map(str, json.loads(metadata["classes"]))]
            self._input: dict[str, Any] = dict(json.loads(metadata["input"]))
            self.window_seconds = float(self._input["window_seconds"])
            if not 0 < self.window_seconds <= MAX_CLIP_SECONDS:
                raise ValueError(f"window_seconds={self.window_seconds} is out of range")
        except Exception as error:  # onnxruntime's errors have no other common base
            raise UserError(f"{path}: expected a file from `serflow export`: {error}") from error

    def check_takes_waveform(self) -> None:
        if self._input.get("name") != WAVEFORM:
            raise UserError(
                f"{self._path}: expected the input {WAVEFORM}, found {self._input.get('name')}. "
                "Predict with the bundle that it was exported from."
            )

    def predict(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        max_sample_rate = self._input.get("max_sample_rate")
        samples = resample_for_model(samples, sample_rate, WAVEFORM_SAMPLE_RATE, max_sample_rate)
        return self._session.run(None, {WAVEFORM: samples[None]})[0][0]


def locate_model(model: Path | str) -> Path:
    """Return the file of a built-in model's name, or else `model` as a path."""
    if not (path := BUILT_IN_MODELS.get(str(model), Path(model))).is_file():
        raise UserError(f"{model}: expected {', '.join(BUILT_IN_MODELS)} or a model file")
    return path


def is_exported(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def load_model(
    model: "Bundle | Path | str", network: Path | str | None, features: Path | str | None
) -> AudioModel:
    """Load a built-in model, an exported file or a bundle. Only a bundle imports a framework."""
    if isinstance(model, Path | str) and is_exported(path := locate_model(model)):
        exported = OnnxModel(path)
        exported.check_takes_waveform()
        return exported
    from serflow.predict.bundle_model import BundleModel
    from serflow.storage.bundles import Bundle

    bundle = model if isinstance(model, Bundle) else Bundle.load(locate_model(model))
    return BundleModel(bundle, network, features)


def read_card(model: Path | str) -> str:
    """Return the text on a model's training data and scores."""
    if is_exported(path := locate_model(model)):
        return OnnxModel(path).card
    from serflow.storage.bundles import read_bundle_metadata

    return read_bundle_metadata(path).format_card()
