"""The cue `edges`: the straight borders of a print or a screen, which frame the face and move.

Door frames and shelves are straight too, but they stay put. It needs no network, and can only object.
"""

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.align import transform, warp
from appliance.vision.liveness.movement import Movement
from appliance.vision.liveness.picture import LivenessPicture

FACE_PIXELS = 36
SIDE = 4 * FACE_PIXELS
# Lengths are in face sizes.
LEAST_LENGTH = 0.45
MOST_ON_A_SIDE = 1.5  # A passer-by or a striped jumper gives many lines, but on one side.
MOST_SLOPE = 0.4
SCALE = ((1.3, 2.7, 4.5), (0, -1, -2))  # The moving borders' length, and the score that it earns.


def edges_score(movement: Movement) -> float:
    lines, matrix = _straight_lines(movement.before)
    along, middle = np.abs(lines[:, 1] - lines[:, 0]), lines.mean(axis=1)
    length = np.hypot(*along.T) * _moved(movement, transform(lines * FACE_PIXELS + SIDE / 2, matrix))
    upright = (along[:, 0] < MOST_SLOPE * along[:, 1]) & (middle[:, 1] < 0.8)
    level = along[:, 1] < MOST_SLOPE * along[:, 0]
    sides = (
        upright & (middle[:, 0] < -0.58),
        upright & (middle[:, 0] > 0.58),
        level & (middle[:, 1] < -0.85),
        level & (middle[:, 1] > 0.6) & (abs(middle[:, 0]) < 0.8),
    )
    return float(np.interp(sum(min(length[side].sum(), MOST_ON_A_SIDE) for side in sides), *SCALE))


def _straight_lines(picture: LivenessPicture) -> tuple[Floats, Floats]:
    """Their ends, in face sizes from the centre of the levelled face, and the matrix from the patch to the detail."""
    face = picture.small_face
    matrix: Pixels = cv2.getRotationMatrix2D(face.centre.tolist(), face.tilt, FACE_PIXELS / face.size)
    matrix[:, 2] += SIDE / 2 - face.centre
    patch = warp(picture.detail.grey, matrix, (SIDE, SIDE))
    lifted = cv2.convertScaleAbs(np.sqrt(patch / np.float32(max(picture.white, 20))), alpha=255)
    found: Pixels | None = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, 1.0).detect(lifted)[0]
    lines = (np.reshape([] if found is None else found, (-1, 2, 2)) - SIDE / 2) / FACE_PIXELS
    long = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1) > LEAST_LENGTH
    return lines[long], np.asarray(cv2.invertAffineTransform(matrix))


def _moved(movement: Movement, lines: Floats) -> Pixels:
    """Whether each line lies in the picture and is gone from its place, even when a shake is allowed for."""
    earlier, later, camera = movement.before.detail.fine, movement.after.detail, movement.of_camera
    x, y = np.linspace(lines[:, 0], lines[:, 1], 16).astype(int).T
    height, width = earlier.shape
    inside = ((x > 2) & (y > 2) & (x < width - 3) & (y < height - 3)).mean(axis=1) > 0.9

    def along_lines(values: Floats) -> Floats:
        near = cv2.blur(np.nan_to_num(values * values), (5, 5))
        return np.asarray(near[y.clip(0, height - 1), x.clip(0, width - 1)].mean(axis=1))

    change = along_lines(later.fine - earlier)
    if camera is not None:
        change = np.minimum(change, along_lines(later.moved_back(camera) - earlier))
    return np.asarray(inside & (change > 0.5 * along_lines(earlier)))
