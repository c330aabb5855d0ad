"""The orthogonal Haar transform of crops, with each crop's coefficients in one row from coarse to fine."""

import numpy as np
import pywt
from numpy.typing import NDArray

from appliance.arrays import Floats, Pixels
from appliance.vision.normalise import EYES_SHAPE

LEVELS = 4  # As many as halve 64x48 evenly.


def bands() -> list[slice]:
    """Where the 4x3 approximation lies in a row, then the details of each level."""
    ends = [EYES_SHAPE[0] * EYES_SHAPE[1] // 4**level for level in range(LEVELS, -1, -1)]
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def forward(crops: Pixels) -> Floats:
    approximation, *levels = pywt.wavedec2(np.asarray(crops, np.float64), "haar", level=LEVELS)
    parts = [approximation, *(detail for level in levels for detail in level)]
    return np.hstack([part.reshape(len(crops), -1) for part in parts])


def inverse(rows: Floats) -> Floats:
    crops: Floats = pywt.waverec2(_pyramid(rows), "haar")
    return crops


def mosaic(row: Floats) -> Floats:
    """One row as the usual picture of a decomposition, with the approximation at the top left."""
    picture: Floats = pywt.coeffs_to_array(_pyramid(row[None]), axes=(1, 2))[0][0]
    return picture


def places() -> tuple[NDArray[np.intp], Floats, Floats]:
    """For each coefficient: its band, with each direction apart, and its middle as shares of the height and width."""
    grids = [np.indices(part.shape[1:]) for part in _parts(np.zeros(bands()[-1].stop))]
    down, across = np.hstack([(grid.reshape(2, -1) + 0.5) / np.reshape(grid.shape[1:], (2, 1)) for grid in grids])
    return np.repeat(np.arange(len(grids)), [grid[0].size for grid in grids]), down, across


def spread(row: Floats) -> Floats:
    """A picture in which each pixel is the sum, over the bands, of the coefficient that covers it."""
    return np.asarray(
        sum(np.kron(part[0], np.ones(np.floor_divide(EYES_SHAPE, part.shape[1:]))) for part in _parts(row))
    )


def _parts(row: Floats) -> list[Floats]:
    approximation, *levels = _pyramid(row[None])
    return [np.asarray(approximation), *(detail for level in levels for detail in level)]


def _pyramid(rows: Floats) -> list[Floats | tuple[Floats, ...]]:
    first, *rest = bands()
    height, width = (side >> LEVELS for side in EYES_SHAPE)
    details = (
        tuple(rows[:, band].reshape(len(rows), 3, height << level, width << level).swapaxes(0, 1))
        for level, band in enumerate(rest)
    )
    return [rows[:, first].reshape(-1, height, width), *details]
