"""Known answers for each graph, which catch a model or library change that would make everyone match."""

import numpy as np

from appliance.arrays import Floats
from appliance.runtime import Network

KEPT_VALUES = 64
FREE_SIDE = 64
# Of the gap between the two answers. Integer kernels round differently from one processor to another.
TOLERANCE = 0.25


def pattern(shape: tuple[int | None, ...], variant: int) -> Floats:
    """Waves from 0 to 255. A formula, since random generators change between releases."""
    sides = [side or (FREE_SIDE if axis else 1) for axis, side in enumerate(shape)]
    axes = np.indices(sides, sparse=True)
    along = sum(axis * (0.05 + 0.06 * variant + 0.03 * index) for index, axis in enumerate(axes))
    across = axes[-1] * (0.21 - 0.12 * variant) - axes[-2] * 0.07
    return np.asarray(127.5 + 64 * np.sin(along) + 63 * np.cos(across), np.float32)


def outputs(network: Network) -> Floats:
    """A row of outputs for each of two patterns."""
    return np.stack(
        [network(*(pattern(shape, variant) for shape in network.input_shapes)).ravel() for variant in (0, 1)]
    )


def answers(network: Network) -> Floats:
    """A sample of `outputs`, small enough for a manifest."""
    rows = outputs(network)
    return rows[:, np.linspace(0, rows.shape[1] - 1, min(KEPT_VALUES, rows.shape[1])).astype(int)]


def agrees(actual: Floats, expected: Floats, tolerance: float = TOLERANCE) -> bool:
    """False too for constant, zero and NaN outputs, whatever was expected."""
    gap = np.linalg.norm(expected[0] - expected[1])
    return bool(actual.shape == expected.shape and np.linalg.norm(actual - expected) < tolerance * gap)
