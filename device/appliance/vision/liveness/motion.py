"""The cue `motion`: behind a live person the surroundings stay put, and on a picture they move with the face."""

from dataclasses import dataclass

import numpy as np

from appliance.arrays import Floats
from appliance.vision.liveness.movement import Movement, distance
from appliance.vision.liveness.picture import LivenessPicture

BETTER = 2.5  # One explanation of a cell must leave this many times less than the other.
FEW_CELLS = 4.0  # Added to each total, so that a handful of cells proves little.
SAME_PIXELS = 0.4
# A face and all behind it that move as one are a screen that fills the view, or someone still before a shaken camera.
ALL_AS_ONE = -0.6
# From surroundings that all moved (-1) to ones that all stayed put (1). People and leaves move too, so this alone
# never objects.
STILLNESS_SCALE = ((-1, 0, 0.45, 0.75), (-0.9, 0, 1, 1.5))
# The share of the surroundings that moved with the face. Hair and hoods account for a little.
CARRIED_SCALE = ((0.08, 0.3, 0.7), (0, -1.2, -2.2))
# The most that it can say when the camera has moved by so many pixels: a film on a screen in the hand moves so too.
SHAKE_SCALE = ((0.7, 2, 4), (1.5, 0, -0.6))
CALM = 0.15  # While less than this share has moved, the camera cannot have.


@dataclass(frozen=True)
class Surroundings:
    """How much of what lies around the head did what, in cells."""

    stayed: float
    moved: float
    carried: float  # The part of what moved that went with the face.

    @property
    def score(self) -> float:
        stillness = (self.stayed - self.moved) / (self.stayed + self.moved + FEW_CELLS)
        carried = self.carried / (self.stayed + self.carried + FEW_CELLS)
        return float(np.interp(stillness, *STILLNESS_SCALE) + np.interp(carried, *CARRIED_SCALE))


def motion_score(movement: Movement) -> float | None:
    """None when the face cannot be followed, or nothing moved."""
    face = movement.of_face
    if face is None:
        return None
    picture, with_face, at_rest = movement.before, movement.mismatch(face), movement.mismatch(None)
    around = _surroundings(picture, with_face, at_rest)
    if around.stayed + around.moved < 1:
        return None
    if around.moved <= CALM * around.stayed or (camera := movement.of_camera) is None:
        return around.score
    landmarks = picture.small_face.landmarks
    if distance(landmarks, face, camera) < SAME_PIXELS:
        return max(around.score, ALL_AS_ONE)
    steadied = _surroundings(picture, with_face, np.fmin(at_rest, movement.mismatch(camera)))
    return min(steadied.score, float(np.interp(distance(landmarks, camera), *SHAKE_SCALE)))


def _surroundings(picture: LivenessPicture, with_face: Floats, at_rest: Floats) -> Surroundings:
    """From how badly each cell is explained by moving with the face, and by staying where it was."""
    energy, floor = picture.detail.energy, max(1.0, picture.detail.noise / 2)
    follows = (at_rest > BETTER * (with_face + floor)) & (with_face < 0.5 * energy)
    stays = (with_face > BETTER * (at_rest + floor)) & (at_rest < 0.35 * energy)
    changes = follows | (picture.detail.textured & (at_rest > 0.6 * energy))
    return Surroundings(*(float(picture.surroundings[cells].sum()) for cells in (stays, changes, follows)))
