"""Run a model of the library transformers on clips of unequal length. Imports PyTorch."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import transformers
from torch.nn.functional import gelu
from torch.nn.utils.rnn import pad_sequence

from serflow.errors import UserError, format_truncated_list

if TYPE_CHECKING:
    from serflow.features.encoder import EncoderConfig

MODEL_TYPES = "whisper", "wav2vec2", "hubert", "wavlm", "wav2vec2-bert"
_TRAINING_ONLY_WEIGHTS = "masked_spec_embed", "decoder."


class PretrainedEncoder:
    """A frozen encoder. A clip's hidden states do not depend on the other clips of its batch."""

    def __init__(self, config: "EncoderConfig", sample_rate: int, use_gpu: bool) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(1)  # clips run in parallel instead
        self._layers, self._sample_rate = config.layers, sample_rate
        self.device = "cuda" if use_gpu and torch.cuda.is_available() else "cpu"
        self.precision = _select_precision(config.precision, self.device)
        options = {"revision": config.revision, "trust_remote_code": False}
        self.revision = _check_model(config, options) or config.revision
        self.network = _load_network(config.model, self.precision, options)
        if self.network.config.model_type != "whisper":
            _remove_unused_layers(self.network, max(config.layers))
        self.network.to(self.device)
        self.preprocessor = transformers.AutoFeatureExtractor.from_pretrained(
            config.model, **options
        )

    @torch.inference_mode()
    def encode_chunks(self, chunks: list[np.ndarray]) -> list[np.ndarray]:
        """Return for each chunk of samples an array of shape (frames, layers · channels)."""
        inputs = [self._preprocess_chunk(samples) for samples in chunks]
        methods = {"whisper": self._encode_whisper, "wav2vec2-bert": self._encode_filter_banks}
        encode = methods.get(self.network.config.model_type, self._encode_waveforms)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            states, frame_counts = encode(inputs)
        batch = torch.cat([states[layer] for layer in self._layers], 2).float().cpu().numpy()
        return [frames[:count] for frames, count in zip(batch, frame_counts, strict=True)]

    def _preprocess_chunk(self, samples: np.ndarray) -> torch.Tensor:
        options = {"sampling_rate": self._sample_rate, "padding": "longest", "return_tensors": "pt"}
        inputs = self.preprocessor(samples, pad_to_multiple_of=None, **options)
        return inputs[self.network.main_input_name].to(self.device, self.network.dtype)

    def _encode_whisper(self, mels: list[torch.Tensor]) -> tuple[list[torch.Tensor], list[int]]:
        """The library's `forward` requires 30 s, which is ten times the work for a typical clip."""
        network = self.network
        embedded = [gelu(network.conv2(gelu(network.conv1(mel))))[0].T for mel in mels]
        frame_counts = [len(frames) for frames in embedded]
        batch = pad_sequence(embedded, batch_first=True)
        mask = _build_mask(frame_counts, self.device)[:, None, None] if len(mels) > 1 else None
        states = [batch + network.embed_positions.weight[: batch.shape[1]]]
        for layer in network.layers[: max(self._layers)]:
            states.append(layer(states[-1], attention_mask=mask))
        if len(states) > len(network.layers):
            states[-1] = network.layer_norm(states[-1])
        return states, frame_counts

    def _encode_filter_banks(self, inputs: list[torch.Tensor]) -> tuple[Any, list[int]]:
        frame_counts = [frames.shape[1] for frames in inputs]
        batch = pad_sequence([frames[0] for frames in inputs], batch_first=True)
        mask = _build_mask(frame_counts, self.device).long()
        return self.network(batch, mask, output_hidden_states=True).hidden_states, frame_counts

    def _encode_waveforms(self, waveforms: list[torch.Tensor]) -> tuple[Any, list[int]]:
        network = self.network
        if len(waveforms) == 1:
            states = network(waveforms[0], output_hidden_states=True).hidden_states
            return states, [states[0].shape[1]]
        # Group normalization in the convolutions would include the padding, so each clip passes
        # them alone, and the hook gives the model that result in place of its own.
        embedded = [network.feature_extractor(waveform)[0].T for waveform in waveforms]
        batch = pad_sequence([waveform[0] for waveform in waveforms], batch_first=True)
        mask = _build_mask([waveform.shape[1] for waveform in waveforms], self.device)
        with network.feature_extractor.register_forward_hook(
            lambda *_: pad_sequence(embedded, batch_first=True).transpose(1, 2)
        ):
            states = network(batch, mask.long(), output_hidden_states=True).hidden_states
        return states, [len(frames) for frames in embedded]


def _remove_unused_layers(network: Any, last_layer: int) -> None:
    """A pre-norm model normalizes its last output, so it keeps one more layer."""
    is_pre_norm = getattr(network.config, "do_stable_layer_norm", False)
    del network.encoder.layers[max(1, last_layer + is_pre_norm) :]


def _build_mask(lengths: list[int], device: str) -> torch.Tensor:
    return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(device)


def _select_precision(precision: str, device: str) -> str:
    """With instructions for it, bfloat16 is several times as fast; without, it is far slower."""
    if precision != "auto":
        return precision
    has_bfloat16 = device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bfloat16" if has_bfloat16 else "float32"


def _check_model(config: "EncoderConfig", options: dict[str, Any]) -> str | None:
    """Validate the model type and the layers, and return the commit on the hub."""
    try:
        architecture = transformers.AutoConfig.from_pretrained(config.model, **options)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{config.model}: expected a hub name or a directory: {cause}") from error
    if architecture.model_type not in MODEL_TYPES:
        expected = f"expected one of {', '.join(MODEL_TYPES)}"
        raise UserError(f"{config.model}: {expected}, found {architecture.model_type}")
    if max(config.layers) > (layer_count := architecture.num_hidden_layers):
        expected = f"expected layers from 0 to {layer_count}"
        raise UserError(f"{config.model}: {expected}, found {max(config.layers)}")
    return getattr(architecture, "_commit_hash", None)


def _load_network(name: str, precision: str, options: dict[str, Any]) -> Any:
    try:
        network, report = transformers.AutoModel.from_pretrained(
            name, dtype=getattr(torch, precision), output_loading_info=True, **options
        )
    except OSError as error:
        raise UserError(f"{name}: {str(error).splitlines()[0]}") from error
    missing = sorted(
        key for key in report["missing_keys"] if not key.startswith(_TRAINING_ONLY_WEIGHTS)
    )
    if missing:
        raise UserError(
            f"{name}: {len(missing)} weights are missing: {format_truncated_list(missing)}"
        )
    return network.encoder if network.config.model_type == "whisper" else network
