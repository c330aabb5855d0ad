"""ONNX graphs for what training produces."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper

from appliance.arrays import Floats
from appliance.preparation.chain import MID_GREY
from appliance.preparation.rewrite import Graph
from appliance.vision.normalise import CROP_SHAPES
from appliance_training.affine import Affine

PEAK = 2**15 - 1


def affine_graph(weights: Floats, bias: Floats, input_shapes: Sequence[tuple[int, ...]]) -> bytes:
    """`pixels @ weights + bias`, over the inputs flattened and joined. Shapes leave out the batch."""
    graph = Graph()
    graph.inputs = [_input(f"crop_{index}", shape) for index, shape in enumerate(input_shapes)]
    rows = [graph.append("Flatten", [given.name], f"{given.name}/row") for given in graph.inputs]
    # Sixteen bits halve the file. Their rounding matters least on pixels that are centred.
    step = np.maximum(np.abs(weights).max(axis=0), 1e-30) / PEAK
    steps = graph.weight("steps", np.round(weights / step).astype(np.int16))
    floats = graph.append("Cast", [steps], "floats", to=onnx.TensorProto.FLOAT)
    matrix = graph.append("Mul", [floats, _constant(graph, "step", step)], "weights")
    pixels = graph.append("Concat", rows, "pixels", axis=1)
    centred = graph.append("Sub", [pixels, _constant(graph, "mid", np.array(MID_GREY))], "centred")
    offset = _constant(graph, "bias", bias + MID_GREY * weights.sum(axis=0))
    graph.outputs = [graph.append("Gemm", [centred, matrix, offset], "vector")]
    return graph.serialise()


def residual_graph(predictor: Affine) -> bytes:
    """`ResidualSynthesis.transform`, for an expert that takes another's vector and activations."""
    graph = Graph()
    graph.inputs = [_input("given", predictor.bias.shape), _input("activations", predictor.weights.shape[:1])]
    factors = _constant(graph, "weights", predictor.weights), _constant(graph, "bias", predictor.bias)
    residual = graph.append("Gemm", ["activations", *factors], "residual")
    along, whole = (graph.append("Gemm", [each, residual], f"{each}/along", transB=1) for each in ("given", residual))
    limits = [_constant(graph, name, np.array(limit)) for name, limit in (("none", 0), ("all", 1))]
    held = graph.append("Clip", [graph.append("Div", [along, whole], "share"), *limits], "held")
    graph.outputs = [graph.append("Sub", ["given", graph.append("Mul", [held, residual], "removed")], "vector")]
    return graph.serialise()


def fed_from_crop(source: bytes, mean: float, scale: float, bgr: bool) -> bytes:
    """A face network, behind the steps that turn the door's RGB crop of 0 to 255 into what it expects."""
    graph = Graph(source)
    (given,) = graph.inputs
    sides = [side.dim_value for side in given.type.tensor_type.shape.dim]
    nodes, graph.nodes = graph.nodes, []
    graph.inputs = [_input("door/crop", CROP_SHAPES["arcface"])]
    order = graph.weight("door/order", np.array([2, 1, 0] if bgr else [0, 1, 2]))
    value = graph.append("Gather", ["door/crop", order], "door/ordered", axis=1)
    value = graph.append("Transpose", [value], "door/laid", perm=[0, 2, 3, 1] if sides[-1] == 3 else [0, 1, 2, 3])
    value = graph.append("Sub", [value, _constant(graph, "door/mean", np.array(mean))], "door/centred")
    graph.append("Div", [value, _constant(graph, "door/scale", np.array(scale))], given.name)
    graph.nodes += nodes
    graph.outputs = graph.outputs[:1]
    return graph.serialise()


def _input(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (1, *shape))


def _constant(graph: Graph, name: str, values: Floats) -> str:
    return graph.weight(name, values.astype(np.float32))
