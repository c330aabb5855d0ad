"""Which face in a picture is the one that matters."""

from dataclasses import dataclass

import numpy as np

from appliance.arrays import Pixels
from appliance.imaging.align import rotated
from appliance.vision.face import Detector, Face

DOMINANCE = 1.25  # How much more prominent than any other a face must be.
EDGE = (-0.25, 0.1)  # A face is at the edge when its box passes it by this share: sideways, and up or down.
MOST_CANDIDATES = 4
MOST_TILT = 45
REFERENCE_SIDE = 640  # Face widths are stated for a frame whose longer side is this.
PHOTO_SCANS = (48, 16)  # The smallest face sought in a photo, at first and when that finds none.
GLANCE_WIDTH = 96
SMALL_PICTURE = 320  # Pixels. One no larger is searched as it is, at little cost.
LARGE = 1.15 * GLANCE_WIDTH * DOMINANCE  # A face's size is about 1.15 times its width.
SURE = 0.85  # A face found with less confidence may be lying on its side.


@dataclass(frozen=True)
class FaceInImage:
    """The face that matters in a picture."""

    image: Pixels
    face: Face
    dominant: bool  # False when another face is nearly as large and central.
    upright: bool = True  # False when it is upside down or on its side, and its landmarks cannot be trusted.

    @property
    def central(self) -> bool:
        return bool((np.abs(self.face.centre - np.array(self.image.shape[1::-1]) / 2) < self.face.size / 4).all())


class FaceFinder:
    """Chooses among the faces that a detector finds."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector

    def in_frame(self, image: Pixels, smallest: float) -> FaceInImage | None:
        """The most prominent face. `smallest` is a width in a frame of the reference size."""
        scale = max(image.shape[:2]) / REFERENCE_SIDE
        # A face that is too small for a glance to see cannot be the rival of a large one.
        worth_it = smallest < GLANCE_WIDTH and max(image.shape[:2]) > SMALL_PICTURE
        glanced = self.detector.glance(image, GLANCE_WIDTH * scale) if worth_it else []

        def settles(face: Face) -> bool:
            return face.confidence >= SURE and _prominence(face, image) >= LARGE * scale

        found = self._among(glanced, image) if any(map(settles, glanced)) else None
        if found and found.upright and settles(found.face):
            return found
        return self._among(self.detector.scan(image, smallest * scale), image)

    def _among(self, candidates: list[Face], image: Pixels) -> FaceInImage | None:
        faces: list[Face] = []
        for candidate in sorted(candidates, key=lambda face: _prominence(face, image), reverse=True)[:MOST_CANDIDATES]:
            # Rough boxes err by less than this, so such a candidate cannot turn out to be a rival.
            if faces and faces[0].confidence >= SURE and _dominates(faces[0], candidate, image, DOMINANCE * 1.25):
                continue
            face = self.detector.refine(image, candidate)
            if face and all(face.overlap(other) < 0.3 for other in faces):
                faces.append(face)
        # Beside a sure face, a doubtful one is mostly a print on a shirt or a pattern on a wall.
        faces = [face for face in faces if face.confidence >= SURE] or faces
        if not faces:
            return None
        best, *others = sorted(faces, key=lambda face: _prominence(face, image), reverse=True)
        dominant = all(_dominates(best, other, image, DOMINANCE) for other in others)
        return FaceInImage(image, best, dominant, abs(best.tilt) < MOST_TILT and self.detector.is_upright(image, best))

    def any_within(self, image: Pixels, smallest: float, box: tuple[float, float, float, float]) -> bool:
        """Whether part of a frame shows a face. The box is left, top, right and bottom, as shares of the frame."""
        left, top, right, bottom = np.multiply(box, image.shape[1::-1] * 2).astype(int)
        part = image[top : bottom + 1, left : right + 1]
        candidates = self.detector.scan(part, smallest * max(image.shape[:2]) / REFERENCE_SIDE)
        return any(self.detector.refine(image, each.moved(1, (left, top))) for each in candidates[:MOST_CANDIDATES])

    def in_photo(self, image: Pixels) -> FaceInImage | None:
        """The same for a still, which may be saved on its side, or show a small face in a large scene."""
        for smallest in PHOTO_SCANS:
            best = self.in_frame(image, smallest)
            if best and best.face.confidence >= SURE and best.upright:
                return best
            for turns in (1, 3, 2):
                turned = self.in_frame(rotated(image, turns), smallest)
                needed = best.face.confidence + 0.03 * best.upright if best else SURE
                if turned and turned.face.confidence >= needed and turned.upright:
                    best = turned
            if best:
                return best
        return None


def _dominates(face: Face, other: Face, image: Pixels, factor: float) -> bool:
    """More prominent, and also larger unless the other is at the very edge of the picture."""
    half = np.array(image.shape[1::-1]) / 2
    beyond = (np.abs(other.centre - half) + other.box[2:] / 2 - half) / other.box[2:]
    at_edge = bool((beyond > EDGE).any())
    larger = face.size >= factor * other.size
    return _prominence(face, image) >= factor * _prominence(other, image) and (larger or at_edge)


def _prominence(face: Face, image: Pixels) -> float:
    """Size, discounted by distance from the middle of the picture."""
    half = np.array(image.shape[1::-1]) / 2
    off_centre = np.abs(face.centre - half) / half
    # People differ in height, so the vertical offset counts for less.
    discount = 1 + 1.5 * off_centre[0] ** 2 + 0.5 * off_centre[1] ** 2
    return float(face.size / discount)
