"""Rewrites that make a network faster must leave its outputs as they were."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

from appliance.preparation.rewrite import Graph, rewrite_prelu
from appliance.runtime import Network

SLOPES = st.lists(st.sampled_from([-1.0, 0.0, 1.0]) | st.floats(-2, 2, width=32), min_size=4, max_size=4)


@given(SLOPES, st.sampled_from(["pointwise", "depthwise", "nothing"]))
def test_prelu_is_kept_whatever_its_slopes_and_whatever_follows(slopes, follower):
    random, graph = np.random.default_rng(0), Graph()
    graph.inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, (1, 4, 5, 5))]
    value = graph.append("PRelu", ["x", graph.weight("a", np.float32(slopes).reshape(4, 1, 1))], "bent")
    if follower != "nothing":
        shape, group = ((4, 1, 3, 3), 4) if follower == "depthwise" else ((4, 4, 1, 1), 1)
        value = graph.append(
            "Conv", [value, graph.weight("w", random.normal(size=shape).astype("f4"))], "y", group=group
        )
    graph.outputs, given_input = [value], random.normal(size=(1, 4, 5, 5)).astype("f4")
    expected = Network(graph.serialise())(given_input)
    rewrite_prelu(graph)
    assert "PRelu" not in {node.op_type for node in graph.nodes}
    assert Network(graph.serialise())(given_input) == pytest.approx(expected, abs=1e-4)
