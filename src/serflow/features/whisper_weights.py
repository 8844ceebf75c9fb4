"""Read the first layers of a Whisper encoder as NumPy arrays, without PyTorch."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt

from serflow.config.base import ComponentConfig
from serflow.errors import UserError
from serflow.features.encoder import ModelName

REQUIRED_PACKAGES = "huggingface_hub", "safetensors"
_LAYER_MODULES = (
    *("self_attn_layer_norm", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    *("self_attn.out_proj", "final_layer_norm", "fc1", "fc2"),
)


class WhisperLayersConfig(ComponentConfig):
    model: ModelName
    """A Whisper model with one file model.safetensors: its name on the hub, or a directory."""
    layer_count: PositiveInt
    """The number of layers to keep."""
    revision: str | None = None
    """A commit, tag or branch on the hub; by default the latest."""


class WhisperWeights(NamedTuple):
    arrays: dict[str, np.ndarray]
    """By their names in the encoder of the library transformers, such as `layers.0.fc1.bias`."""
    head_count: int
    revision: str | None
    """The commit on the hub."""


def load_whisper_weights(config: WhisperLayersConfig) -> WhisperWeights:
    """Return the two convolutions and the first `config.layer_count` layers, in float32."""
    from safetensors import SafetensorError, safe_open

    try:
        config_path = _locate_file(config.model, "config.json", config.revision)
        revision = None if Path(config.model).is_dir() else config_path.parent.name
        architecture = json.loads(config_path.read_bytes())
        if (model_type := architecture.get("model_type")) != "whisper":
            raise ValueError(f"expected a Whisper model, found {model_type}")
        if config.layer_count > (max_count := architecture["encoder_layers"]):
            raise ValueError(f"expected layer_count up to {max_count}, found {config.layer_count}")
        with safe_open(_locate_file(config.model, "model.safetensors", revision), "np") as file:
            prefix = "encoder." if "encoder.conv1.bias" in file.keys() else "model.encoder."  # noqa: SIM118
            names = _list_weight_names(config.layer_count)
            arrays = {name: file.get_tensor(prefix + name).astype(np.float32) for name in names}
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise UserError(f"{config.model}: {str(error).splitlines()[0]}") from error
    return WhisperWeights(arrays, architecture["encoder_attention_heads"], revision)


def compute_position_frequencies(channel_count: int) -> np.ndarray:
    """Whisper's positions are the sines, then the cosines, of these radians per frame."""
    return np.geomspace(1, 1e-4, channel_count // 2)


def _list_weight_names(layer_count: int) -> list[str]:
    layers = [f"layers.{index}.{name}" for index in range(layer_count) for name in _LAYER_MODULES]
    modules = ["conv1", "conv2", *layers]
    names = [f"{module}.{part}" for module in modules for part in ("weight", "bias")]
    return [name for name in names if not name.endswith("k_proj.bias")]


def _locate_file(model: str, name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    if Path(model).is_dir():
        return Path(model, name)
    return Path(hf_hub_download(model, name, revision=revision))
