"""Running MiniFASNet, which tells a live face from a recapture by the face and what lies around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.lens import painted_over
from appliance.runtime import Network
from appliance.vision.liveness.picture import LivenessPicture
from appliance.vision.normalise import planes

SIDE = 80
LIVE_CLASS = 1


@dataclass(frozen=True)
class LivenessNetwork:
    """One of a bundle's liveness networks."""

    network: Network
    grow: float  # It sees the face's box grown by this, since a print's edges lie outside the face.


def log_odds(networks: Sequence[LivenessNetwork], crops: Sequence[Pixels]) -> float:
    """That the face is live: the mean over the networks, each given its own crop."""
    logits: Floats = np.vstack([each.network(planes(crop)) for each, crop in zip(networks, crops, strict=True)])
    recapture = np.logaddexp.reduce(np.delete(logits, LIVE_CLASS, axis=1), axis=1)
    return float(np.mean(logits[:, LIVE_CLASS] - recapture))


def crop_around(picture: LivenessPicture, grow: float, averaged: bool) -> Pixels:
    """The grown box, shrunk and shifted to stay inside the frame. `averaged` trades texture for less noise."""
    image, face = picture.image, picture.face
    limit = np.array(image.shape[1::-1])
    # Squared, since the networks take a face that is squeezed into their square input for a print.
    size = min(face.size * grow, *limit)
    corner = np.clip(face.centre - size / 2, 0, limit - size)
    (left, top), (right, bottom) = corner.astype(int), np.ceil(corner + size).astype(int)
    crop = cv2.resize(image[top:bottom, left:right], (SIDE * (1 + averaged),) * 2)
    crop = cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    if picture.black_edges is None:
        return crop
    # The networks take a lens's black edge for the frame of a screen.
    cell = limit / picture.black_edges.shape[::-1]
    matrix = np.column_stack([np.diag(size / SIDE / cell), corner / cell - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    edges = cv2.warpAffine(picture.black_edges, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return painted_over(crop, edges)
