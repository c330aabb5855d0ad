"""The chain in 8-bit integers from end to end.

Two facts make this both quick and faithful. `PRelu` commutes with scaling, so every channel can be stretched
over the whole 8-bit range and the stretch undone in the next weights. And `PRelu(x)` is `max(x, a*x)`, which
needs no floats.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from appliance.arrays import Floats
from appliance.preparation.chain import INNER_LAYER, MID_GREY, Layer, add_activations
from appliance.preparation.rewrite import Graph
from appliance.vision.normalise import ARCFACE_SIDE

ZERO = 128
STEPS = 127


def write_integers(graph: Graph, layers: list[Layer], reaches: Sequence[Floats]) -> None:
    """Replace the graph's nodes. `reaches` holds the largest magnitude to keep in each channel of each layer."""
    graph.nodes = []
    one, zero = graph.weight("one", np.array(1, np.float32)), graph.weight("zero", np.array(ZERO, np.uint8))
    value = graph.append("QuantizeLinear", [graph.inputs[0].name, one], "pixels")
    # The runtime's fast kernel takes channels in fours, so the picture gets a fourth that has no weight.
    blank = graph.weight("blank", np.zeros((1, 1, ARCFACE_SIDE, ARCFACE_SIDE), np.uint8))
    value = graph.append("Concat", [value, blank], "four_planes", axis=1)
    first = layers[0]
    weights = np.pad(first.weights, ((0, 0), (0, 1), (0, 0), (0, 0)))
    bias = first.bias + (ZERO - MID_GREY) * first.weights.sum(axis=(1, 2, 3))
    layers = [replace(first, weights=weights, bias=bias), *layers[1:]]
    # With a slope above one `PRelu` is a minimum, which is the maximum of the negated channel.
    signs = [1 if layer.slopes is None else np.where(layer.slopes > 1, -1, 1) for layer in layers]
    stretches = [sign * STEPS / reach for sign, reach in zip(signs, reaches, strict=True)]
    for index, (layer, before, stretch) in enumerate(zip(layers, [np.ones(1), *stretches], stretches, strict=False)):
        value = _convolve(graph, value, layer.scaled(before, stretch), f"sum_{index}")
        if layer.slopes is not None:
            channels = len(layer.slopes)
            leak = Layer(layer.slopes.reshape(-1, 1, 1, 1), np.zeros(channels), {"group": channels})
            value = graph.append("Max", [value, _convolve(graph, value, leak, f"leak_{index}")], f"out_{index}")
    value = graph.append("Flatten", [graph.append("DequantizeLinear", [value, one, zero], "floats")], "flat")
    graph.outputs = [graph.append("Div", [value, graph.weight("stretch", stretches[-1].astype(np.float32))], "vector")]
    steps = graph.weight("inner_steps", (1 / stretches[INNER_LAYER]).astype(np.float32).reshape(-1, 1, 1))
    inner = graph.append("DequantizeLinear", [f"out_{INNER_LAYER}", one, zero], "inner_levels")
    add_activations(graph, graph.append("Mul", [inner, steps], "inner"))


def round_projection(graph: Graph) -> None:
    """Keep the last layer of the float form in 8 bits, as it was published.

    It has two thirds of all the weights and uses each once, so reading them takes longer than the sums.
    """
    flat, weights, bias = graph.nodes.pop().input
    projection = graph.weights[weights].T
    steps = np.abs(projection).max(axis=0) / STEPS
    rounded = graph.weight(weights, (np.round(projection / steps) + ZERO).astype(np.uint8))
    graph.nodes.append(helper.make_node("DynamicQuantizeLinear", [flat], ["levels", "level", "level_zero"]))
    zero = graph.weight("zero", np.array(ZERO, np.uint8))
    sums = graph.append("MatMulInteger", ["levels", rounded, "level_zero", zero], "sums")
    factors = [
        graph.append("Cast", [sums], "floats", to=TensorProto.FLOAT),
        graph.append("Mul", ["level", graph.weight("steps", steps)], "scales"),
    ]
    graph.append("Add", [graph.append("Mul", factors, "product"), bias], graph.outputs[0])


def _convolve(graph: Graph, source: str, layer: Layer, name: str) -> str:
    peak = np.abs(layer.weights).max(axis=(1, 2, 3))
    # The floor keeps the bias of a dead channel within 32 bits.
    step = np.maximum(peak / STEPS, np.maximum(np.abs(layer.bias) / 2**28, 1e-9)).astype(np.float32)
    parts: dict[str, Any] = {
        "weights": np.round(layer.weights / step.reshape(-1, 1, 1, 1)).astype(np.int8),
        "step": step,
        "zero": np.zeros(len(step), np.int8),
    }
    weights = [graph.weight(f"{name}/{part}", values) for part, values in parts.items()]
    bias = graph.weight(f"{name}/bias", np.round(layer.bias / step).astype(np.int32))
    inputs = [source, "one", "zero", *weights, "one", "zero", bias]
    return graph.append("QLinearConv", inputs, name, **layer.attributes)
