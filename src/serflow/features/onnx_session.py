"""Run an ONNX graph on the CPU."""

from typing import Any

WAVEFORM, WAVEFORM_SAMPLE_RATE = "waveform", 16_000  # the input of a graph with a front end


def create_session(model: bytes) -> Any:
    """Return an onnxruntime session that computes in the calling thread. It is thread-safe."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # clips run in parallel instead
    options.enable_cpu_mem_arena = False  # it keeps the buffers of the longest clip
    options.log_severity_level = 4  # errors are raised
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
