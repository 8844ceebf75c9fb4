"""Convert a bundle to one ONNX file that returns its probabilities."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from serflow.errors import UserError
from serflow.features.onnx_session import WAVEFORM
from serflow.features.quantized_whisper import QuantizedWhisperExtractor
from serflow.models.crops import extract_evaluation_crops
from serflow.models.logistic import LogisticPredictor
from serflow.predict.bundle_model import BundleModel
from serflow.storage.bundles import Bundle, BundleMetadata

if TYPE_CHECKING:
    from serflow.features.onnx_graph import GraphBuilder

_FEATURES, _PROBABILITIES = "features", "probabilities"


def export_bundle(
    bundle: Bundle,
    network: Path | str | None = None,
    features: Path | str | None = None,
    notes: str = "",
) -> bytes:
    """Return the ONNX file of a network, a logistic regression or a ridge regression.

    Its input is one clip: a waveform of shape (1, samples) for the feature kind
    `quantized_whisper`, and else unstandardized features of shape (1, frames, coefficients). Its
    output has shape (1, classes). `network` and `features` are as for `Recognizer`, and `notes`
    is appended to the card.
    """
    metadata, training = bundle.metadata, bundle.metadata.spec.model.network_training
    _check_packages(["onnx", "tf2onnx"] if training else ["onnx"])
    import onnx

    from serflow.features.onnx_graph import GraphBuilder

    model, graph = BundleModel(bundle, network, features), GraphBuilder()
    name, shape, x = _FEATURES, [1, *model.feature_shape], _FEATURES
    if isinstance(model.extractor, QuantizedWhisperExtractor):
        name, shape = WAVEFORM, [1, "samples"]
        x = graph.add_node("Unsqueeze", graph.include_model(model.extractor.graph, WAVEFORM), [1])
    x = graph.add_node("Div", graph.add_node("Sub", x, bundle.mean), bundle.scale)
    predictor: Any = model.classifier.predictor
    if training:
        x = _add_network(graph, x, predictor.network, model.feature_shape, training.crop)
    elif isinstance(predictor, LogisticPredictor):
        x = graph.add_node(
            "Softmax", graph.add_node("Gemm", graph.add_node("Flatten", x), *bundle.weights[:2])
        )
    else:
        raise UserError(
            f"{metadata.spec.name}: expected a network, or the kind logistic or ridge, found "
            f"{metadata.spec.model.network.kind}"
        )
    if metadata.temperature != 1:
        logits = graph.add_node("Log", graph.add_node("Max", x, 1e-30))
        x = graph.add_node("Softmax", graph.add_node("Div", logits, metadata.temperature))
    exported = graph.build_model(name, shape, x, _PROBABILITIES, len(metadata.classes))
    specification = {"name": name, "shape": shape} | _describe_input(model, metadata)
    properties = {
        "classes": json.dumps(metadata.classes),
        "input": json.dumps(specification),
        "card": f"{metadata.format_card()}\n{notes}".strip(),
        "spec_digest": metadata.spec.compute_digest(),
    }
    onnx.helper.set_model_props(exported, properties)
    return exported.SerializeToString()


def _check_packages(names: list[str]) -> None:
    if missing := [name for name in names if not find_spec(name)]:
        raise UserError(
            f"exporting a bundle requires {' and '.join(missing)}: install the extra with "
            'pip install "/path/to/serflow[export]"'
        )


def _describe_input(model: BundleModel, metadata: BundleMetadata) -> dict[str, Any]:
    spec = metadata.spec.features
    return {
        "dtype": "float32",
        "sample_rate": model.extractor.sample_rate,
        "max_sample_rate": metadata.rate,
        "window_seconds": metadata.seconds,
        "clip_seconds": spec.clip_seconds,
        "features": spec.settings.to_dict(),
        "description": model.extractor.format_description(),
    }


def _add_network(
    graph: "GraphBuilder", x: str, network: Any, feature_shape: tuple[int, ...], crop: int | None
) -> str:
    """Append the network on the clip's crops, and return their mean probabilities."""
    import keras
    import onnx
    import tensorflow as tf
    import tf2onnx

    from serflow.features.onnx_graph import OPSET_VERSION

    if (backend := keras.backend.backend()) != "tensorflow":
        raise UserError(f"exporting a network requires KERAS_BACKEND=tensorflow, found {backend}")
    frame_indices = extract_evaluation_crops(np.arange(feature_shape[0])[None], crop)[0]
    crops = graph.add_node("Gather", graph.add_node("Squeeze", x, [0]), frame_indices)
    signature = [tf.TensorSpec((*frame_indices.shape, feature_shape[1]), name="crops")]
    function = tf.function(lambda batch: network(batch, training=False), autograph=False)
    converted, _ = tf2onnx.convert.from_function(function, signature, opset=OPSET_VERSION)
    if unknown := sorted({n.op_type for n in converted.graph.node if not onnx.defs.has(n.op_type)}):
        raise UserError(f"the network has operations that ONNX lacks: {', '.join(unknown)}")
    logits = graph.include_model(converted, crops)
    return graph.add_node("ReduceMean", graph.add_node("Softmax", logits), [0])
