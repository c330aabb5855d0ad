"""The black edges that a wide lens, a hood or a letterbox leaves around the picture."""

import cv2
import numpy as np

from appliance.arrays import Pixels

BLACK = 20
LEAST_SYMMETRY = 0.6  # A dark room is seldom dark in the same shape in all four corners.
MOST_SHARE = 0.6


def black_edges(small: Pixels) -> Pixels | None:
    """A mask of them for a miniature, a little wider than they are, or None where there are none."""
    if small[[0, 0, -1, -1], [0, -1, 0, -1]].max() > BLACK:
        return None
    dark = (small.max(axis=2) <= BLACK).astype(np.uint8)
    _, parts = cv2.connectedComponents(dark)
    outer = np.isin(parts, parts[[0, 0, -1, -1], [0, -1, 0, -1]])
    alike = outer & outer[::-1] & outer[:, ::-1] & outer[::-1, ::-1]
    if alike.sum() < LEAST_SYMMETRY * outer.sum() or alike.mean() > MOST_SHARE:
        return None
    # Dark hair or clothes that touch the edge are part of the picture.
    edges = cv2.dilate(alike.astype(np.uint8), np.ones((7, 7), np.uint8)) * outer
    return cv2.dilate(edges, np.ones((3, 3), np.uint8))


def painted_over(image: Pixels, mask: Pixels) -> Pixels:
    """The picture with the masked part filled by the colours beside it."""
    kept = (mask == 0).astype(np.float32)[..., None]
    reach = max(image.shape) // 2 | 1
    weights = cv2.stackBlur(kept, (reach, reach))[..., None] + 1e-4
    filling = cv2.stackBlur(image * kept, (reach, reach)) / weights
    return np.where(kept > 0, image, filling.clip(0, 255)).astype(np.uint8)
