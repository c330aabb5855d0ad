"""The drawn faces, which are nobody's, and the passphrase of the sites under `tests/formats`."""

import cv2
import numpy as np

from appliance.recognition.experts import View
from appliance.vision.face import Face
from appliance.vision.normalise import ARCFACE_POINTS

PASSPHRASE = "a passphrase that is no secret\n"
FACE = Face(np.array([16.0, 8, 80, 104]), ARCFACE_POINTS, 1.0)


def drawn(seed):
    """Views of an oval with eyes and a mouth, over blotches that the seed decides."""
    image = cv2.resize(np.random.RandomState(seed).randint(60, 220, (9, 9, 3)).astype(np.uint8), (112, 112))
    cv2.ellipse(image, (56, 60), (42, 50), 0, 0, 360, (0, 0, 0), 2)
    for x, y in ARCFACE_POINTS.astype(int):
        cv2.circle(image, (x, y), 3, (20, 20, 20), -1)
    return {"visible": View(image, FACE.landmarks)}
