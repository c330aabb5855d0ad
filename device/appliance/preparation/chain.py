"""SFace as what it is: a plain chain of convolutions, each followed by `PRelu`, and one projection."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from appliance.arrays import Floats
from appliance.preparation.rewrite import Graph, attributes_of

MID_GREY = 127.5
INNER_LAYER = 18  # Of 512 channels by 14 by 14. Later layers show less of the light, and more of who it is.


@dataclass(frozen=True)
class Layer:
    """One convolution of a network, with its activation."""

    weights: Floats  # Output channels, input channels of a group, rows, columns.
    bias: Floats
    attributes: dict[str, Any]
    slopes: Floats | None = None

    def scaled(self, inputs: Floats | float, outputs: Floats | float) -> "Layer":
        """The layer that takes its inputs, and gives its outputs, multiplied by these for each channel."""
        depthwise = self.attributes.get("group", 1) > 1
        divisor = np.reshape(inputs, (-1, 1, 1, 1) if depthwise else (1, -1, 1, 1))
        weights = self.weights * np.reshape(outputs, (-1, 1, 1, 1)) / divisor
        return replace(self, weights=weights.astype(np.float32), bias=(self.bias * outputs).astype(np.float32))


def read_chain(graph: Graph) -> list[Layer]:
    """The layers of a graph with folded weights, for an input less `MID_GREY`, with batch norms folded in."""
    layers: list[Layer] = []
    gain: Floats | float = 1.0
    offset: Floats | float = 0.0
    for node in graph.nodes:
        given = [graph.weights[name] for name in node.input[1:] if name in graph.weights]
        if node.op_type == "Mul":
            gain = float(given[0].item())
        elif node.op_type == "Conv":
            layers.append(Layer(given[0], np.zeros(len(given[0])), attributes_of(node)).scaled(1 / gain, 1.0))
            gain = 1.0
        elif node.op_type == "PRelu":
            layers[-1] = replace(layers[-1], slopes=given[0].ravel())
        elif node.op_type == "BatchNormalization":
            factor = given[0] / np.sqrt(given[3] + attributes_of(node)["epsilon"])
            shift = given[1] - given[2] * factor
            if layers[-1].slopes is None:
                scaled = layers[-1].scaled(1.0, factor)
                layers[-1] = replace(scaled, bias=scaled.bias + shift)
            else:
                gain, offset = factor, shift
        elif node.op_type == "Gemm":
            channels = len(layers[-1].bias)
            side = round((given[0].shape[1] / channels) ** 0.5)
            weights = given[0].reshape(-1, channels, side, side)
            bias = given[1] + weights.sum(axis=(2, 3)) @ np.broadcast_to(offset, channels)
            layers.append(Layer(weights, bias, {}).scaled(1 / gain, 1.0))
    return layers


def write_floats(graph: Graph, layers: list[Layer]) -> None:
    """Replace the graph's nodes by the chain. The output of layer `n`, before `PRelu`, is named `sum_n`."""
    graph.nodes = []
    value = graph.append("Sub", [graph.inputs[0].name, graph.weight("mid", np.array(MID_GREY, np.float32))], "centred")
    for index, layer in enumerate(layers):
        bias = graph.weight(f"bias_{index}", layer.bias.astype(np.float32))
        if layer.slopes is None:
            weights = graph.weight("projection", layer.weights.reshape(len(layer.bias), -1))
            value = graph.append("Gemm", [graph.append("Flatten", [value], "flat"), weights, bias], "vector", transB=1)
        else:
            weights = graph.weight(f"weights_{index}", layer.weights)
            value = graph.append("Conv", [value, weights, bias], f"sum_{index}", **layer.attributes)
            slopes = graph.weight(f"slopes_{index}", layer.slopes.reshape(-1, 1, 1))
            value = graph.append("PRelu", [value, slopes], f"out_{index}")
    graph.outputs = [value]


def add_activations(graph: Graph, inner: str) -> None:
    """A second output, for synthesis: each channel's mean over the top, the middle and the bottom of the face."""
    bands = graph.append("AveragePool", [inner], "bands", kernel_shape=[6, 14], strides=[4, 1])
    graph.outputs.append(graph.append("Flatten", [bands], "activations"))
