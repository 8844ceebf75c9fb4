"""The first layers of a Whisper encoder as an ONNX graph from a waveform to one vector."""

import numpy as np
import onnx

from serflow.features.log_mel import LogMelConfig, LogMelExtractor
from serflow.features.onnx_graph import GraphBuilder
from serflow.features.onnx_session import WAVEFORM, WAVEFORM_SAMPLE_RATE
from serflow.features.whisper_weights import WhisperWeights, compute_position_frequencies

_FFT_LENGTH, _HOP_LENGTH = 400, 160  # Whisper's, at 16 kHz
# A frame's level is measured in this band, in Hz. Higher bands are attenuated, so that a recording
# at 8 kHz gives similar features.
_TELEPHONE_BAND, _HIGH_BAND_GAIN = (100, 3800), 0.05
# Levels are in bels (10 dB) below the loudest frame.
_FLOOR_BELS, _ACTIVE_BELS = 6.0, 2.5
_CONTEXT_FRAME_COUNT = 10  # kept on each side of an active frame
_ZERO_WEIGHT_BELS, _FULL_WEIGHT_BELS = 3.0, 1.5
_PEAK_LEVEL = 1.5  # of the loudest frame, on the scale of Whisper's log-mel bands
# With 7 bits, the products cannot saturate on a CPU without VNNI instructions.
_MAX_WEIGHT = 63
_FLOAT = onnx.TensorProto.FLOAT


def build_whisper_graph(weights: WhisperWeights, layer_count: int) -> onnx.ModelProto:
    """Return a model from (1, samples) at 16 kHz to (1, (`layer_count` + 1) · channels).

    The output has the weighted mean over time of the first layer's input and of each layer's
    output. It does not depend on the level or the DC offset of the waveform.
    """
    graph = WhisperGraph(weights.arrays, weights.head_count)
    log_mel, levels = graph.add_front_end()
    states = [graph.add_embedding(log_mel)]
    for layer in range(layer_count):
        states.append(graph.add_layer(states[-1], f"layers.{layer}"))
    pooled = graph.add_pooling(graph.add_node("Concat", *states, axis=1), levels)
    width = len(states) * graph.channel_count
    return graph.build_model(WAVEFORM, [1, "samples"], pooled, "features", width)


def _build_mel_filters(band_count: int) -> np.ndarray:
    sizes = {"fft": _FFT_LENGTH, "frame": _FFT_LENGTH, "hop": _HOP_LENGTH, "mels": band_count}
    config = LogMelConfig(kind="log_mel", rate=WAVEFORM_SAMPLE_RATE, window="hann", **sizes)
    return LogMelExtractor(config)._filter_bank


class WhisperGraph(GraphBuilder):
    """Activations have shape (frames, channels)."""

    def __init__(self, weights: dict[str, np.ndarray], head_count: int) -> None:
        super().__init__()
        self._weights, self._head_count = weights, head_count
        self.channel_count = len(weights["conv1.bias"])

    def add_front_end(self) -> tuple[str, str]:
        """Return the log-mel bands and the level of the frames that are near an active frame."""
        add = self.add_node
        centered = add("Unsqueeze", add("Sub", WAVEFORM, add("ReduceMean", WAVEFORM)), [0])
        basis = np.fft.rfft(np.diag(np.hanning(_FFT_LENGTH + 1)[:-1])).T
        kernel = np.concatenate([basis.real, basis.imag])[:, None]
        parts = add("Conv", centered, kernel, strides=[_HOP_LENGTH], pads=[_FFT_LENGTH // 2] * 2)
        squares = add("Transpose", add("Squeeze", add("Mul", parts, parts), [0]))
        filters = _build_mel_filters(band_count=self._weights["conv1.weight"].shape[1])
        centers = np.fft.rfftfreq(_FFT_LENGTH, 1 / WAVEFORM_SAMPLE_RATE)[filters.argmax(axis=0)]
        is_high, is_low = centers >= _TELEPHONE_BAND[1], centers < _TELEPHONE_BAND[0]
        filters = filters * np.where(is_high, _HIGH_BAND_GAIN, 1)
        mel = add("MatMul", squares, np.tile(filters, (2, 1)))
        power = add("MatMul", mel, np.where(is_high | is_low, 0.0, 1.0)[:, None])
        peak = add("Max", add("ReduceMax", power), 1e-20)
        mel, levels = (self._add_bels(add("Div", value, peak)) for value in (mel, power))
        pooling = {
            "kernel_shape": [2 * _CONTEXT_FRAME_COUNT + 1],
            "pads": [_CONTEXT_FRAME_COUNT] * 2,
        }
        nearby = add("MaxPool", add("Reshape", levels, [1, 1, -1]), **pooling)
        threshold = add("Sub", add("ReduceMax", levels), _ACTIVE_BELS)
        is_kept = add("Reshape", add("Greater", nearby, threshold), [-1])
        log_mel = add("Div", add("Add", mel, _PEAK_LEVEL + 4), 4.0)  # Whisper's scaling
        return add("Compress", log_mel, is_kept, axis=0), add("Compress", levels, is_kept, axis=0)

    def add_embedding(self, log_mel: str) -> str:
        """The positions are computed, which is smaller than their table and has no limit."""
        add = self.add_node
        x = self._add_convolution(self._add_convolution(log_mel, "conv1", 1), "conv2", 2)
        frequencies = compute_position_frequencies(self.channel_count)
        angles = add("Mul", add("Cast", self._add_frame_indices(x, 1), to=_FLOAT), frequencies)
        return add("Add", x, add("Concat", add("Sin", angles), add("Cos", angles), axis=1))

    def add_layer(self, x: str, name: str) -> str:
        add, head_width = self.add_node, self.channel_count // self._head_count
        normalized = self._add_normalization(x, f"{name}.self_attn_layer_norm")

        def add_heads(projection: str, axes: list[int]) -> str:
            projected = self._add_linear(normalized, f"{name}.self_attn.{projection}_proj")
            return add("Transpose", add("Reshape", projected, [0, -1, head_width]), perm=axes)

        scores = add("MatMul", add_heads("q", [1, 0, 2]), add_heads("k", [1, 2, 0]))
        attention = add("Softmax", add("Mul", scores, head_width**-0.5))
        heads = add(
            "Transpose", add("MatMul", attention, add_heads("v", [1, 0, 2])), perm=[1, 0, 2]
        )
        x = add("Add", x, self._add_linear(add("Flatten", heads), f"{name}.self_attn.out_proj"))
        normalized = self._add_normalization(x, f"{name}.final_layer_norm")
        hidden = add("Gelu", self._add_linear(normalized, f"{name}.fc1"))
        return add("Add", x, self._add_linear(hidden, f"{name}.fc2"))

    def add_pooling(self, states: str, levels: str) -> str:
        """Quiet frames, which show mostly the room and the channel, have less weight."""
        add = self.add_node
        levels = add("Gather", levels, add("Transpose", self._add_frame_indices(levels, 2)))
        ramp = add("Add", add("Flatten", levels), _ZERO_WEIGHT_BELS)
        weights = add("Clip", add("Div", ramp, _ZERO_WEIGHT_BELS - _FULL_WEIGHT_BELS), 1e-3, 1.0)
        return add("MatMul", add("Div", weights, add("ReduceSum", weights)), states)

    def _add_bels(self, ratio: str) -> str:
        logarithm = self.add_node("Log", self.add_node("Max", ratio, 10**-_FLOOR_BELS))
        return self.add_node("Div", logarithm, np.log(10))

    def _add_frame_indices(self, x: str, stride: int) -> str:
        frame_count = self.add_node("Squeeze", self.add_node("Shape", x, end=1))
        return self.add_node("Unsqueeze", self.add_node("Range", 0, frame_count, stride), [1])

    def _add_convolution(self, x: str, name: str, stride: int) -> str:
        indices = self.add_node("Add", self._add_frame_indices(x, stride), [0, 1, 2])
        taps = self.add_node("Gather", self.add_node("Pad", x, [1, 0, 1, 0]), indices)
        return self.add_node("Gelu", self._add_linear(self.add_node("Flatten", taps), name))

    def _add_normalization(self, x: str, name: str) -> str:
        scale, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return self.add_node("LayerNormalization", x, scale, bias)

    def _add_linear(self, x: str, name: str) -> str:
        """Weights have one scale per output channel, and activations one per clip."""
        add, weight = self.add_node, self._weights[f"{name}.weight"]
        kernel = weight.T.reshape(-1, len(weight))
        scales = np.abs(kernel).max(axis=0) / _MAX_WEIGHT + 1e-12
        integers, scale, zero = self.add_outputs("DynamicQuantizeLinear", 3, x)
        product = add("MatMulInteger", integers, np.round(kernel / scales).astype(np.int8), zero)
        y = add("Mul", add("Cast", product, to=_FLOAT), add("Mul", scale, scales))
        bias = self._weights.get(f"{name}.bias")
        return y if bias is None else add("Add", y, bias)
