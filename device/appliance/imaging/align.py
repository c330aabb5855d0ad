"""Geometry: from a face's landmarks to a crop of fixed size."""

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels


def similarity(source: Floats, target: Floats) -> Floats:
    """The 2x3 matrix of the turn, scale and shift that best carries points onto their targets."""
    # As complex numbers, the least-squares fit is one quotient.
    before, after = source @ (1, 1j), target @ (1, 1j)
    spread = before - before.mean()
    turn = np.vdot(spread, after) / max(np.vdot(spread, spread).real, 1e-9)
    shift = after.mean() - turn * before.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def transform(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def rotated(image: Pixels, quarters: int) -> Pixels:
    """Turned anticlockwise by so many right angles."""
    return np.ascontiguousarray(np.rot90(image, quarters))


def warp(image: Pixels, matrix: Floats, size: tuple[int, int], border: int = cv2.BORDER_REPLICATE) -> Pixels:
    """The crop of `size` (width, height) under `matrix`, averaged down so that large faces do not alias."""
    scale = float(np.hypot(*matrix[0, :2]))
    factor = 1 if scale > 0.6 else 2 if scale > 0.25 else 4
    if factor == 1:
        return cv2.warpAffine(image, matrix, size, borderMode=border)
    finer = matrix * factor
    finer[:, 2] += (factor - 1) / 2
    large = cv2.warpAffine(image, finer, (size[0] * factor, size[1] * factor), borderMode=border)
    return cv2.resize(large, size, interpolation=cv2.INTER_AREA)
