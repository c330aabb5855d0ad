"""Whether a face is near, frontal, sharp and lit enough. All of it is judged on the face alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from appliance.domain.reasons import Reason
from appliance.imaging.align import similarity, transform, warp
from appliance.imaging.light import grey, levels
from appliance.vision.finder import FaceInImage
from appliance.vision.normalise import ARCFACE_POINTS

LEAST_CONFIDENCE = 0.78  # Below it, knots in wood and folds in cloth pass for faces.
MOST_TURN = 0.27  # About 30 degrees.
NOD_RANGE = (0.42, 0.75)
LEAST_SHARPNESS = 0.3
DARKEST_HIGHLIGHT = 16  # Far below dark skin in a dim hall.
BRIGHTEST_SHADOW = 240
_UNIT_EYES = np.array([[-0.5, 0.0], [0.5, 0.0]])
_SKIN_SIZE = (28, 30)
_SKIN_POINTS = (ARCFACE_POINTS - (28, 40)) / 2


@dataclass(frozen=True)
class Quality:
    """The measures of one face by which it is usable or not."""

    width: float
    turn_right: float  # The nose's offset from the line between eyes and mouth, in eye distances.
    nod: float  # How far down that line the nose is.
    sharpness: float  # Fine detail over contrast, so that it does not depend on light or skin tone.
    shadow: int
    highlight: int
    confidence: float
    upright: bool

    @classmethod
    def of(cls, found: FaceInImage) -> "Quality":
        landmarks = found.face.landmarks
        level = transform(landmarks, similarity(landmarks[:2], _UNIT_EYES))
        nose, mouth = level[2], level[3:].mean(axis=0)
        nod = nose[1] / max(mouth[1], 1e-3)
        skin = grey(warp(found.image, similarity(landmarks, _SKIN_POINTS), _SKIN_SIZE))
        sharpness = cv2.Laplacian(skin, cv2.CV_32F).std() / (skin.std() + 1)
        shadow, highlight = levels(skin, (0.1, 0.95))
        turn, face = nose[0] - mouth[0] * nod, found.face
        return cls(face.width, turn, nod, float(sharpness), shadow, highlight, face.confidence, found.upright)

    @property
    def turn(self) -> float:
        return abs(self.turn_right)

    def flaw(self, least_width: float, most_turn: float | None = MOST_TURN) -> Reason | None:
        """With no `most_turn`, any pose will do."""
        if self.confidence < LEAST_CONFIDENCE:
            return Reason.NO_FACE
        if not self.upright:
            return Reason.NOT_UPRIGHT
        if self.width < least_width:
            return Reason.TOO_FAR
        if self.highlight < DARKEST_HIGHLIGHT:
            return Reason.TOO_DARK
        if self.shadow > BRIGHTEST_SHADOW:
            return Reason.TOO_BRIGHT
        if most_turn is not None and (self.turn > most_turn or not NOD_RANGE[0] <= self.nod <= NOD_RANGE[1]):
            return Reason.TURNED
        return Reason.BLURRED if self.sharpness < LEAST_SHARPNESS else None

    @property
    def merit(self) -> float:
        """From 0 to 1, to rank shots."""
        return min(self.width / 100, 1) * min(self.sharpness, 1) * max(1 - self.turn, 0.1)
