"""Whether a face in visible light is live, or a picture of one."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.runtime import Network
from appliance.vision.face import Face
from appliance.vision.normalise import planes

SIDE = 80
LIVE_CLASS = 1


@dataclass(frozen=True)
class LivenessNetwork:
    network: Network
    grow: float  # It sees the face's box grown by this, since a print's edges lie outside the face.


def monochrome(image: Pixels) -> bool:
    """Judged on the whole frame, so that a grey print in a colour scene is still put to the networks."""
    sample = image[::8, ::8].astype(np.int16)
    return bool(np.abs(sample[..., 1:] - sample[..., :2]).mean() < 0.5)


def liveness(networks: Sequence[LivenessNetwork], image: Pixels, face: Face) -> float | None:
    """From 0 (a recapture) to 1 (live), or None when nothing can judge."""
    if not networks or monochrome(image):
        return None
    logits = np.vstack([each.network(planes(surroundings(image, face, each.grow))) for each in networks])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return float(np.mean(odds[:, LIVE_CLASS] / odds.sum(axis=1)))


def surroundings(image: Pixels, face: Face, grow: float) -> Pixels:
    """The grown box, shrunk and shifted to stay inside the frame."""
    limit = np.array(image.shape[1::-1])
    # Squared, since the networks take a face that is squeezed into their square input for a print.
    size = min(face.size * grow, *limit)
    corner = np.clip(face.centre - size / 2, 0, limit - size)
    (left, top), (right, bottom) = corner.astype(int), np.ceil(corner + size).astype(int)
    # Plain bilinear sampling, as in the networks' training: they rely on the texture that it keeps.
    return cv2.resize(image[top:bottom, left:right], (SIDE, SIDE))
