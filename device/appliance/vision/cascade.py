"""The detector that needs no download: OpenCV's Haar cascade, then a linear regressor for the landmarks."""

import threading
from importlib.resources import files
from typing import cast

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.align import similarity, transform, warp
from appliance.imaging.light import brighten, grey
from appliance.runtime import Network
from appliance.vision.face import Face
from appliance.vision.normalise import ARCFACE_POINTS, planes

HAAR_FILE = "haarcascade_frontalface_alt2.xml"
SCAN_FACE = 18  # The width of the face that fills the cascade's 20 px window.
SCAN_STEP = 1.2
TIGHT_SIDE = 40  # The shorter side at which a face that fills the picture is sought.
# Where landmarks lie in that window, on average.
WINDOW_POINTS = np.array([[0.31, 0.39], [0.69, 0.39], [0.5, 0.6], [0.34, 0.77], [0.66, 0.77]])

PATCH_SIDE = 64
PATCH_POINTS = (ARCFACE_POINTS - ARCFACE_POINTS.mean(axis=0)) * 0.68 + (31.5, 35)
PATCH_BOX = np.array([31.5, 30.0, 54.0, 72.0])  # YuNet's mean box in the patch: centre, width, height.
STAGES = 3  # The regressor's rows, from far-sighted to exact.
MOST_PASSES = 5
SETTLED = 0.05  # A pass that moves no landmark by more than this share of the eyes' distance is the last.

CHECK_SIDE = 36
CHECK_POINTS = (WINDOW_POINTS - 0.5) * 26 + (CHECK_SIDE - 1) / 2
CHECK_STEP = 1.05
LEAST_VOTES = 3  # A vote is a window, of slightly different place or size, that the cascade accepts.
EVEN_VOTES = 1.5  # Would give a confidence of one half. A clear face gets over 8, one on its side hardly ever.


class Cascade:
    """The detector of the builtin bundle."""

    slack = 0.0  # Eigenfaces need the alignment that they were learnt on.

    def __init__(self, landmarks: Network) -> None:
        self._landmarks = landmarks
        self._of_thread = threading.local()

    @property
    def _haar(self) -> cv2.CascadeClassifier:
        """One for each thread, since it holds the picture that it is searching."""
        if not hasattr(self._of_thread, "haar"):
            self._of_thread.haar = cv2.CascadeClassifier(str(files("cv2") / "data" / HAAR_FILE))
        return cast(cv2.CascadeClassifier, self._of_thread.haar)

    def scan(self, image: Pixels, smallest: float) -> list[Face]:
        scale = min(1.0, SCAN_FACE / smallest)
        reduced = _resized(grey(image), scale)
        faces = self._detect(brighten(reduced, reduced))
        if not faces:
            # The window is wider than the face, so it does not fit inside a tight crop.
            shrink, margin = min(1.0, TIGHT_SIDE / min(reduced.shape)), TIGHT_SIDE // 4
            padded = np.pad(cv2.equalizeHist(_resized(reduced, shrink)), margin, mode="edge")
            faces = [face.moved(1 / shrink, ((0.5 - margin) / shrink - 0.5,) * 2) for face in self._detect(padded)]
        return [face.moved(1 / scale, (0.5 / scale - 0.5,) * 2) for face in faces]

    def glance(self, image: Pixels, smallest: float) -> list[Face]:
        """Its windows miss too many on a coarse copy to rule out a rival."""
        return []

    def refine(self, image: Pixels, near: Face) -> Face | None:
        points = self._settle(image, near.landmarks)
        if points is None:
            return None
        # The regressor places landmarks on anything, so the cascade has the last word.
        votes = self._votes(image, points)
        return _face(points, votes) if votes >= LEAST_VOTES else None

    def is_upright(self, image: Pixels, face: Face) -> bool:
        return self._votes(image, face.turned(2).landmarks) < self._votes(image, face.landmarks)

    def _votes(self, image: Pixels, points: Floats) -> int:
        upright = grey(warp(image, similarity(points, CHECK_POINTS), (CHECK_SIDE, CHECK_SIDE)))
        _, counts = self._haar.detectMultiScale2(cv2.equalizeHist(upright), CHECK_STEP, 1)
        return int(max(counts, default=0))

    def _settle(self, image: Pixels, points: Floats) -> Floats | None:
        for _ in range(MOST_PASSES):
            before = points
            for stage in range(STAGES):
                matrix = similarity(points, PATCH_POINTS)
                placed = self._landmarks(patch(image, matrix))[0, stage]
                points = transform(placed, np.asarray(cv2.invertAffineTransform(matrix)))
            if np.abs(points - before).max() < SETTLED * np.linalg.norm(points[1] - points[0]):
                return points
        return None

    def _detect(self, image: Pixels) -> list[Face]:
        windows, votes = self._haar.detectMultiScale2(image, SCAN_STEP, 1)
        return [
            _face(WINDOW_POINTS * side + (left, top), count)
            for (left, top, side, _), count in zip(windows, votes, strict=True)
        ]


def patch(image: Pixels, matrix: Floats) -> Floats:
    """The regressor's input, for a matrix that carries the face roughly onto `PATCH_POINTS`."""
    return planes(grey(warp(image, matrix, (PATCH_SIDE, PATCH_SIDE))))


def _face(landmarks: Floats, votes: int) -> Face:
    matrix = similarity(PATCH_POINTS, landmarks)
    size = PATCH_BOX[2:] * np.hypot(*matrix[0, :2])
    box = np.concatenate([transform(PATCH_BOX[:2], matrix) - size / 2, size])
    return Face(box, landmarks, float(votes / (votes + EVEN_VOTES)))


def _resized(image: Pixels, scale: float) -> Pixels:
    height, width = (max(1, round(side * scale)) for side in image.shape)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
