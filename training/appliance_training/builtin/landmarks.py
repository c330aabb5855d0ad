"""The landmark regressor: histograms of gradient direction, then one linear map for each stage."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from onnx import TensorProto, helper
from sklearn.linear_model import Ridge

from appliance.arrays import Floats
from appliance.cli.output import tracked
from appliance.imaging.align import similarity, transform
from appliance.preparation.rewrite import Graph
from appliance.runtime import Network
from appliance.vision.cascade import PATCH_POINTS, PATCH_SIDE, patch
from appliance_training.builtin.portraits import Portrait
from appliance_training.builtin.variation import varied

DIRECTIONS = 8
STAGE_ERRORS = (5.0, 2.0, 0.8)  # How far off each stage learns to find the face, in patch pixels.
COPIES = 16  # Of each portrait.
RIDGE = 0.02  # For each sample.


def train_landmarks(portraits: Sequence[Portrait], random: Generator) -> bytes:
    """An ONNX graph from a patch to the five landmarks in it, as each stage would place them."""
    describe = Network(_histograms().serialise())
    seen = [varied(portrait, random).steadied() for portrait in portraits for _ in range(COPIES)]
    stages = []
    for error in tracked(STAGE_ERRORS, "Training"):
        matrices = [_misplaced(portrait.landmarks, error, random) for portrait in seen]
        pairs = list(zip(seen, matrices, strict=True))
        features = np.vstack([describe(patch(portrait.image, matrix)) for portrait, matrix in pairs])
        targets = np.array([transform(portrait.landmarks, matrix).ravel() for portrait, matrix in pairs])
        stages.append(Ridge(RIDGE * len(seen)).fit(features, targets))
    graph = _histograms()
    weights = graph.weight("weights", np.vstack([stage.coef_ for stage in stages]).astype(np.float32))
    bias = graph.weight("bias", np.hstack([stage.intercept_ for stage in stages]).astype(np.float32))
    placed = graph.append("Gemm", [*graph.outputs, weights, bias], "placed", transB=1)
    shape = graph.weight("shape", np.array([1, len(stages), *PATCH_POINTS.shape], np.int64))
    graph.outputs = [graph.append("Reshape", [placed, shape], "landmarks")]
    return graph.serialise()


def _misplaced(landmarks: Floats, error: float, random: Generator) -> Floats:
    """The matrix onto the patch, with errors of shift, turn and scale."""
    return similarity(landmarks, PATCH_POINTS + random.normal(0, error, 2) * 0.8 + random.normal(0, error, (5, 2)))


def _histograms() -> Graph:
    """From a patch to the strength of each gradient direction in overlapping cells, by local contrast."""
    graph = Graph()
    graph.inputs = [helper.make_tensor_value_info("patch", TensorProto.FLOAT, (1, 1, PATCH_SIDE, PATCH_SIDE))]

    def constant(name: str, value: Floats | float) -> str:
        return graph.weight(name, np.asarray(value, np.float32))

    sobel = np.outer((1, 2, 1), (-1, 0, 1)) / 8
    angles = np.arange(DIRECTIONS).reshape(-1, 1, 1, 1) * 2 * np.pi / DIRECTIONS
    filters = constant("filters", np.cos(angles) * sobel + np.sin(angles) * sobel.T)
    graph.append("Conv", [graph.append("Sqrt", ["patch"], "lifted"), filters], "slopes")
    # Only the directions next to a pixel's steepest one get its vote.
    graph.append("ReduceMax", ["slopes", graph.weight("channels", np.array([1], np.int64))], "steepest")
    graph.append("Mul", ["steepest", constant("neighbour", np.cos(2 * np.pi / DIRECTIONS))], "floor")
    graph.append("Relu", [graph.append("Sub", ["slopes", "floor"], "excess")], "votes")
    graph.append("AveragePool", ["votes"], "blocks", kernel_shape=(4, 4), strides=(2, 2))
    graph.append("AveragePool", ["blocks"], "cells", kernel_shape=(2, 2), strides=(2, 2))
    graph.append("ReduceMean", ["cells", "channels"], "energy")
    graph.append("AveragePool", ["energy"], "contrast", kernel_shape=(3, 3), pads=(1, 1, 1, 1))
    graph.append("Add", ["contrast", constant("noise", 0.002)], "divisor")
    graph.append("Sqrt", [graph.append("Div", ["cells", "divisor"], "shares")], "histograms")
    graph.outputs = [graph.append("Flatten", ["histograms"], "features")]
    return graph
