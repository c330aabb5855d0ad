"""Exposure, corrected by the face and not by its background."""

import cv2
import numpy as np

from appliance.arrays import Pixels

MAX_GAIN = 8.0
LOWEST_GAMMA = 0.45
WHITE = 235
SHADOW_TARGET = 0.35
_LEVELS = np.arange(256)


def grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def levels(image: Pixels, shares: tuple[float, ...]) -> list[int]:
    """The grey levels below which these shares of the pixels lie."""
    counts = cv2.calcHist([grey(image)], [0], None, [256], [0, 256]).ravel().cumsum()
    return [int(level) for level in np.searchsorted(counts, np.multiply(shares, counts[-1]))]


def brighten(image: Pixels, face: Pixels) -> Pixels:
    """Scale to the face's highlights, and lift its shadows by as much as they are deep."""
    shadow, highlight = levels(face, (0.25, 0.99))
    gain = min(max(WHITE / max(highlight, 1), 1.0), MAX_GAIN)
    depth = min(max(shadow * gain / 255, 0.001), SHADOW_TARGET)
    gamma = max(np.log(SHADOW_TARGET) / np.log(depth), LOWEST_GAMMA)
    table = np.minimum(_LEVELS * gain / 255, 1) ** gamma * 255
    return cv2.LUT(image, table.round().astype(np.uint8))


def noise_level(image: Pixels) -> float:
    """The sensor's noise in grey levels, from the differences between neighbours where the picture is smooth."""
    step = max(len(image) // 24, 1)
    rows = np.atleast_3d(image)[step // 2 :: step, :, min(image.ndim - 2, 1)].astype(np.int16)
    middle = rows[:, 2:-2]
    # Pixels two apart, since a camera's own interpolation smooths the nearest. Clipped ones show no noise.
    bends = np.abs(rows[:, :-4] - 2 * middle + rows[:, 4:])[(middle > 0) & (middle < 255)]
    return float(np.median(bends)) / 1.65 if bends.size else 0.0
