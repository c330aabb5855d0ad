"""How far each channel of SFace swings, which sets its 8-bit scale."""

from collections.abc import Iterable

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.preparation.chain import Layer, write_floats
from appliance.preparation.rewrite import Graph
from appliance.runtime import Network

HEADROOM = 1.1


def roughened(crop: Pixels, random: np.random.Generator) -> Pixels:
    """A studio face as a door might see it: tinted, lit from one side, cut off, soft or noisy."""
    side = len(crop)
    y, x = np.indices((side, side)) / side - 0.5
    angle, steepness = random.uniform(0, 2 * np.pi), random.choice([0, 4, 25])
    light = 0.02 + 1 / (1 + np.exp(-steepness * (x * np.cos(angle) + y * np.sin(angle))))
    picture = (crop / 255) ** random.uniform(0.6, 2.2) * random.uniform(0.75, 1.25, 3) * light[..., None]
    picture = cv2.GaussianBlur(picture / picture.max() * random.uniform(0.3, 1.6), (0, 0), random.uniform(0.1, 1.2))
    picture += random.normal(0, random.choice([0, 0.01, 0.03]), picture.shape)
    if random.random() < 0.3:
        picture[(np.abs(x) > random.uniform(0.25, 0.5)) | (np.abs(y) > random.uniform(0.3, 0.5))] = 0
    return np.asarray(picture.clip(0, 1) * 255, np.uint8)


def measure_reaches(graph: Graph, layers: list[Layer], inputs: Iterable[Floats]) -> list[Floats]:
    write_floats(graph, layers)
    peaks = [
        graph.append("GlobalMaxPool", [graph.append("Abs", [f"sum_{index}"], f"size_{index}")], f"peak_{index}")
        for index in range(len(layers) - 1)
    ]
    maps = graph.append("Flatten", [graph.append("Concat", peaks, "peaks", axis=1)], "maps")
    graph.outputs = [graph.append("Concat", [maps, graph.append("Abs", ["vector"], "last")], "all", axis=1)]
    network = Network(graph.serialise())
    reach = np.max([network(each)[0] for each in inputs], axis=0) * HEADROOM
    *hidden, last = np.split(reach, np.cumsum([len(layer.bias) for layer in layers])[:-1])
    return [*(np.maximum(each, 1e-4) for each in hidden), np.full(len(last), last.max())]
