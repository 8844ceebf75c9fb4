"""Write ONNX graphs as sequences of calls. Imports the package onnx."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET_VERSION, IR_VERSION = 20, 9  # onnxruntime 1.18 and later


class GraphBuilder:
    """The nodes of a graph. A value is the name of a tensor, or else a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add_node(self, operator: str, *values: Any, **attributes: Any) -> str:
        """Append a node with one output, and return the output's name."""
        return self.add_outputs(operator, 1, *values, **attributes)[0]

    def add_outputs(self, operator: str, count: int, *values: Any, **attributes: Any) -> list[str]:
        inputs = [v if isinstance(v, str) else self._add_constant(v) for v in values]
        outputs = [f"{operator}_{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def build_model(
        self, input_name: str, input_shape: list[Any], value: str, output_name: str, width: int
    ) -> onnx.ModelProto:
        """Return the float32 model whose output, of shape (1, `width`), is `value`."""
        nodes = [*self.nodes, helper.make_node("Identity", [value], [output_name])]
        source = helper.make_tensor_value_info(input_name, onnx.TensorProto.FLOAT, input_shape)
        target = helper.make_tensor_value_info(output_name, onnx.TensorProto.FLOAT, [1, width])
        graph = helper.make_graph(nodes, "serflow", [source], [target], self.constants)
        opsets = [helper.make_opsetid("", OPSET_VERSION)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def include_model(self, model: onnx.ModelProto, value: str) -> str:
        """Append a model with one input, which gets `value`, and return its output's name."""
        model = onnx.compose.add_prefix(model, f"{len(self.nodes)}/")
        self.nodes.append(helper.make_node("Identity", [value], [model.graph.input[0].name]))
        self.nodes += model.graph.node
        self.constants += model.graph.initializer
        return model.graph.output[0].name

    def _add_constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name
