"""The YuNet detector: a quick scan of a reduced frame, then a close look at one face."""

from functools import lru_cache

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.runtime import Network
from appliance.vision.align import warp
from appliance.vision.face import Face
from appliance.vision.light import brighten
from appliance.vision.normalise import planes

STRIDES = (8, 16, 32)
SCAN_FACE = 18  # The width at which the smallest wanted face is scanned; YuNet's own limit is about 10.
SCAN_CONFIDENCE = 0.5
CLOSE_SIDE = 128
CLOSE_FACE = 60  # Every face gets its landmarks at this width, so they do not drift with distance.
CLOSE_CONFIDENCE = 0.7
SAME_FACE_OVERLAP = 0.3


class YuNet:
    def __init__(self, network: Network) -> None:
        self._network = network

    def scan(self, image: Pixels, smallest: float) -> list[Face]:
        scale = min(1.0, SCAN_FACE / smallest)
        height, width = (max(1, round(side * scale)) for side in image.shape[:2])
        reduced = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
        padded = cv2.copyMakeBorder(reduced, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        faces = self.detect(padded, SCAN_CONFIDENCE)
        if not faces:
            faces = self.detect(brighten(padded, reduced), SCAN_CONFIDENCE)
        return [face.moved(1 / scale, (0.5 / scale - 0.5,) * 2) for face in faces]

    def refine(self, image: Pixels, near: Face) -> Face | None:
        scale = CLOSE_FACE / np.sqrt(near.box[2:].prod() * 0.75)
        shift = CLOSE_SIDE / 2 - near.centre * scale
        matrix = np.column_stack([np.eye(2) * scale, shift])
        patch = warp(image, matrix, (CLOSE_SIDE, CLOSE_SIDE), cv2.BORDER_CONSTANT)
        middle = slice((CLOSE_SIDE - CLOSE_FACE) // 2, (CLOSE_SIDE + CLOSE_FACE) // 2)
        found = self.detect(brighten(patch, patch[middle, middle]), CLOSE_CONFIDENCE)
        faces = [face.moved(1 / scale, -shift / scale) for face in found]
        best = max(faces, key=near.overlap, default=None)
        return best if best and best.overlap(near) > 0.15 else None

    def detect(self, image: Pixels, least_confidence: float) -> list[Face]:
        """The faces in a picture whose sides are multiples of 32, surest first."""
        rows = self._network(planes(image))[0]
        confidence = np.sqrt(rows[:, 0] * rows[:, 1])
        likely = np.flatnonzero(confidence >= least_confidence)
        if not len(likely):
            return []
        rows, confidence, anchors = rows[likely], confidence[likely], _anchors(*image.shape[:2])[likely]
        cells, strides = anchors[:, :2], anchors[:, 2:]
        sizes = np.exp(rows[:, 4:6]) * strides
        boxes = np.hstack([(cells + rows[:, 2:4]) * strides - sizes / 2, sizes])
        landmarks = (rows[:, 6:].reshape(-1, 5, 2) + cells[:, None]) * strides[:, None]
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), confidence.tolist(), 0, SAME_FACE_OVERLAP)
        return [Face(boxes[index], landmarks[index], float(confidence[index])) for index in kept]


@lru_cache(maxsize=16)
def _anchors(height: int, width: int) -> Floats:
    """Column, row and stride of each row of the network's output."""
    grids = [(*np.indices((height // stride, width // stride)), stride) for stride in STRIDES]
    return np.vstack(
        [np.column_stack([x.ravel(), y.ravel(), np.full(x.size, stride)]) for y, x, stride in grids]
    ).astype(float)
