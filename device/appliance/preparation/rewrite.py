"""Rewrites of ONNX graphs that keep their outputs and make them run, or run faster, in onnxruntime."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 21
IR_VERSION = 10
BLOCK = 16  # Channels.
LEAST_BEND = 1e-6  # A slope of exactly one would divide by zero.


class Graph:
    """A graph's nodes in running order, and its weights as arrays."""

    def __init__(self, source: bytes = b"") -> None:
        model = onnx.load_from_string(source)
        graph = model.graph
        self.weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.nodes = list(graph.node)
        made = {name for node in self.nodes for name in node.output} | self.weights.keys()
        used = {name for node in self.nodes for name in node.input}
        # SFace lists its weights as inputs, which no runtime accepts.
        self.inputs = [value for value in graph.input if value.name in used - made]
        self.outputs = [value.name for value in graph.output]
        self.opset = next((entry.version for entry in model.opset_import if not entry.domain), OPSET)

    def weight(self, name: str, values: NDArray[Any]) -> str:
        self.weights[name] = values
        return name

    def append(self, kind: str, inputs: list[str], name: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def serialise(self) -> bytes:
        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "network",
            self.inputs,
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in self.outputs],
            [numpy_helper.from_array(values, name) for name, values in self.weights.items() if name in used],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=IR_VERSION)
        return bytes(model.SerializeToString())


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def fold_weights(graph: Graph) -> None:
    """Turn block-quantised weights into plain floats, so that the runtime can pack them ahead of time."""
    nodes, graph.nodes = graph.nodes, []
    for node in nodes:
        given = [graph.weights[name] for name in node.input if name in graph.weights]
        constant = len(given) == len(node.input)
        if constant and node.op_type == "DequantizeLinear":
            values, scale, zero = (array.astype(np.float32) for array in given)
            axis = attributes_of(node).get("axis", 0)
            block_of = np.arange(values.shape[axis]) // attributes_of(node).get("block_size", values.size)
            graph.weight(node.output[0], (values - zero.take(block_of, axis)) * scale.take(block_of, axis))
        elif constant and node.op_type == "Reshape":
            graph.weight(node.output[0], given[0].reshape(given[1]))
        else:
            graph.nodes.append(node)


def rewrite_prelu(graph: Graph) -> None:
    """Write `PRelu(x)` as `Relu(x) + x*a/(1-a)`, with a 1x1 depthwise convolution, and leave `1-a` to the next layer.

    On x86, onnxruntime runs convolutions in a blocked memory layout that `PRelu` does not support, so it would
    reorder each feature map twice for every layer.
    """
    nodes, graph.nodes = graph.nodes, []
    for node in nodes:
        source, name = node.input[0], node.output[0]
        if node.op_type != "PRelu" or graph.weights[node.input[1]].ndim < 3:
            graph.nodes.append(node)
            continue
        slopes = graph.weights[node.input[1]].reshape(-1, 1, 1, 1)
        rest = np.where(abs(1 - slopes) < LEAST_BEND, LEAST_BEND, 1 - slopes).astype(np.float32)
        leak = graph.append("Conv", [source, graph.weight(f"{name}/w", slopes / rest)], f"{name}/leak", group=len(rest))
        parts = [leak, graph.append("Relu", [source], f"{name}/relu")]
        takers = [each for each in nodes if name in each.input]
        if {each.op_type for each in takers} != {"Conv"}:
            scaling = [graph.append("Add", parts, f"{name}/sum"), graph.weight(f"{name}/rest", rest)]
            graph.append("Conv", scaling, name, group=len(rest))
            continue
        graph.append("Add", parts, name)
        for taker in takers:
            depthwise = attributes_of(taker).get("group", 1) > 1
            weights = graph.weights[taker.input[1]] * (rest if depthwise else rest.reshape(1, -1, 1, 1))
            taker.input[1] = graph.weight(f"{taker.output[0]}/w", weights)


def pad_channels(graph: Graph) -> None:
    """Add dead channels until every convolution fills whole blocks, or onnxruntime takes its slow path."""

    def pad(name: str, axes: tuple[int, ...]) -> None:
        values = graph.weights[name]
        extra = [(0, -size % BLOCK if axis in axes else 0) for axis, size in enumerate(values.shape)]
        graph.weights[name] = np.pad(values, extra)

    for node in graph.nodes:
        if node.op_type == "Conv":
            groups = [attribute for attribute in node.attribute if attribute.name == "group" and attribute.i > 1]
            pad(node.input[1], (0,) if groups or node.input[0] == graph.inputs[0].name else (0, 1))
            for attribute in groups:
                attribute.i = len(graph.weights[node.input[1]])
        for name in node.input[{"Conv": 2, "PRelu": 1}.get(node.op_type, len(node.input)) :]:
            pad(name, (0,))
