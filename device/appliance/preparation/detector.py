"""Rewrites of YuNet's graph."""

import numpy as np
import onnx

from appliance.preparation.rewrite import Graph, attributes_of
from appliance.vision.yunet import STRIDES

HEADS = ("cls", "obj", "bbox", "kps")
VALUES = 16  # For each anchor: two chances, a box and five landmarks.


def drop_idle_blocks(graph: Graph) -> None:
    """onnxruntime refuses a block size on a tensor that is a single block, as some of YuNet's are."""
    for node in graph.nodes:
        if node.op_type == "DequantizeLinear" and graph.weights[node.input[1]].shape == (1,):
            del node.attribute[:]


def free_detector(graph: Graph) -> None:
    """Let YuNet take any size, and join its twelve outputs into one row of 16 for each anchor."""
    sides = graph.inputs[0].type.tensor_type.shape.dim
    sides[2].dim_param, sides[3].dim_param = "height", "width"
    levels = [
        graph.append(
            "Concat",
            [f"{head}_{stride}" for head in HEADS],
            f"level_{stride}",
            axis=2,
        )
        for stride in STRIDES
    ]
    graph.outputs = [graph.append("Concat", levels, "anchors", axis=1)]


def merge_heads(graph: Graph) -> None:
    """Run the four heads of each level of YuNet as one. Apart, each is too narrow for the runtime's fast path."""
    makers = {node.output[0]: node for node in graph.nodes}

    def convolution_before(name: str) -> onnx.NodeProto:
        return makers[name] if makers[name].op_type == "Conv" else convolution_before(makers[name].input[0])

    depthwise = {stride: [convolution_before(f"{head}_{stride}") for head in HEADS] for stride in STRIDES}
    pointwise = {stride: [makers[each.input[0]] for each in nodes] for stride, nodes in depthwise.items()}
    del graph.nodes[graph.nodes.index(pointwise[STRIDES[0]][0]) :]  # The heads come last.
    rows, levels = graph.weight("rows", np.array([1, VALUES, -1])), []
    for stride in STRIDES:
        value = pointwise[stride][0].input[0]
        for kind, nodes, group in (("pointwise", pointwise[stride], 1), ("depthwise", depthwise[stride], VALUES)):
            name = f"{kind}_{stride}"
            joined = [
                graph.weight(f"{name}/{part}", np.concatenate([graph.weights[each.input[part]] for each in nodes]))
                for part in (1, 2)
            ]
            value = graph.append("Conv", [value, *joined], name, **attributes_of(nodes[0]) | {"group": group})
        levels.append(graph.append("Reshape", [value, rows], f"level_{stride}"))
    whole = [graph.append("Concat", levels, "levels", axis=2), graph.weight("parts", np.array([2, VALUES - 2]))]
    graph.nodes.append(onnx.helper.make_node("Split", whole, ["logits", "places"], axis=1))
    value = graph.append("Concat", [graph.append("Sigmoid", ["logits"], "chances"), "places"], "columns", axis=1)
    graph.append("Transpose", [value], graph.outputs[0], perm=(0, 2, 1))
