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
