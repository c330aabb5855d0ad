"""The YuNet detector: a quick scan of a reduced frame, then a close look at one face."""

from functools import lru_cache

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.align import transform, warp
from appliance.imaging.light import brighten
from appliance.runtime import Network
from appliance.vision.face import Face
from appliance.vision.normalise import planes

STRIDES = (8, 16, 32)
SCAN_FACE = 24  # The smallest wanted face is scanned at this width. Narrower, YuNet misses many grey ones.
SCAN_CONFIDENCE = 0.3
# Every face gets its landmarks at one size. Below about 130 px YuNet's are little more than an average face's.
CLOSE_FACE = 160
CLOSE_SIDE = 192
WIDER_SIDE = 256
SURE = 0.85
CLEAR = 0.91
# Right angles, and the confidence that a face turned by them hardly ever reaches.
SURELY_NOT_TURNED = ((2, 0.93), (1, 0.9), (3, 0.9))
MIRRORED_ORDER = [1, 0, 2, 4, 3]
LEVEL = 5.0  # Degrees.
MOST_TURNS = 2
CLOSE_CONFIDENCE = 0.6
SAME_FACE_OVERLAP = 0.3


class YuNet:
    """The detector of the standard bundle."""

    slack = 0.04

    def __init__(self, network: Network) -> None:
        self._network = network

    def scan(self, image: Pixels, smallest: float) -> list[Face]:
        faces = self.glance(image, smallest)
        if faces and faces[0].confidence >= SURE:
            return faces
        lifted = self._search(image, smallest, lifted=True)
        return max(faces, lifted, key=lambda found: found[0].confidence if found else 0)

    def glance(self, image: Pixels, smallest: float) -> list[Face]:
        return self._search(image, smallest, lifted=False)

    def refine(self, image: Pixels, near: Face) -> Face | None:
        face = self._look_closely(image, near, CLOSE_SIDE)
        if face is None or face.confidence < SURE:
            # A face in hard light is found more surely with more around it.
            again = self._look_closely(image, face or near, WIDER_SIDE)
            face = max(filter(None, (face, again)), key=lambda each: each.confidence, default=None)
        # YuNet sees only part of a tilt, so the patch is turned until the face in it is level.
        for _ in range(MOST_TURNS):
            if face is None or abs(face.tilt - near.tilt) < LEVEL:
                break
            near, face = face, self._look_closely(image, face, CLOSE_SIDE) or face
        if face and face.confidence < CLEAR and (other := self._look_closely(image, face, CLOSE_SIDE, mirrored=True)):
            # Shadows pull landmarks aside, and less so on average with the mirror image.
            return Face(face.box, (face.landmarks + other.landmarks[MIRRORED_ORDER]) / 2, face.confidence)
        return face

    def is_upright(self, image: Pixels, face: Face) -> bool:
        """YuNet finds a face any way up, and gives it upright landmarks. But it is surer once the face is turned."""
        turns = [quarters for quarters, sure in SURELY_NOT_TURNED if face.confidence < sure]
        others = (self._look_closely(image, face.turned(quarters), CLOSE_SIDE) for quarters in turns)
        return not any(other and other.confidence > face.confidence for other in others)

    def _search(self, image: Pixels, smallest: float, lifted: bool) -> list[Face]:
        scale = min(1.0, SCAN_FACE / smallest)
        height, width = (max(1, round(side * scale)) for side in image.shape[:2])
        reduced = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
        padded = cv2.copyMakeBorder(reduced, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        faces = self.detect(brighten(padded, reduced) if lifted else padded, SCAN_CONFIDENCE)
        return [face.moved(1 / scale, (0.5 / scale - 0.5,) * 2) for face in faces]

    def _look_closely(self, image: Pixels, near: Face, side: int, mirrored: bool = False) -> Face | None:
        scale = CLOSE_FACE / near.size
        matrix: Pixels = cv2.getRotationMatrix2D(near.centre.tolist(), near.tilt, scale)
        matrix[:, 2] += side / 2 - near.centre
        if mirrored:
            matrix[0] = (0, 0, side - 1) - matrix[0]
        patch = warp(image, matrix, (side, side), cv2.BORDER_CONSTANT)
        middle = slice((side - CLOSE_FACE // 2) // 2, (side + CLOSE_FACE // 2) // 2)
        back: Pixels = cv2.invertAffineTransform(matrix)
        faces = [
            _carried(face, back, scale)
            for face in self.detect(brighten(patch, patch[middle, middle]), CLOSE_CONFIDENCE)
        ]
        best = max(faces, key=near.overlap, default=None)
        return best if best and best.overlap(near) > SAME_FACE_OVERLAP / 2 else None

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


def _carried(face: Face, back: Floats, scale: float) -> Face:
    """A face found in a turned patch, in the frame's own coordinates."""
    size = face.box[2:] / scale
    box = np.concatenate([transform(face.centre, back) - size / 2, size])
    return Face(box, transform(face.landmarks, back), face.confidence)


@lru_cache(maxsize=16)
def _anchors(height: int, width: int) -> Floats:
    """Column, row and stride of each row of the network's output."""
    grids = [(np.indices((height // stride, width // stride)).reshape(2, -1), stride) for stride in STRIDES]
    return np.vstack([np.column_stack([x, y, np.full(x.size, stride)]) for (y, x), stride in grids]).astype(float)
