"""ONNX graphs for what training produces."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper

from appliance.arrays import Floats
from appliance.preparation.rewrite import Graph


def affine_graph(weights: Floats, bias: Floats, input_shapes: Sequence[tuple[int, ...]]) -> bytes:
    """`pixels @ weights + bias`, over the inputs flattened and joined. Shapes leave out the batch."""
    graph = Graph()
    graph.inputs = [
        helper.make_tensor_value_info(f"crop_{index}", onnx.TensorProto.FLOAT, (1, *shape))
        for index, shape in enumerate(input_shapes)
    ]
    rows = [graph.append("Flatten", [given.name], f"{given.name}/row") for given in graph.inputs]
    pixels = graph.append("Concat", rows, "pixels", axis=1)
    constants = [
        graph.weight("weights", weights.astype(np.float32)),
        graph.weight("bias", bias.astype(np.float32)),
    ]
    graph.outputs = [graph.append("Gemm", [pixels, *constants], "vector")]
    return graph.serialise()
