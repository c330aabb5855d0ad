"""The cue `thermal`: whether a thermal picture shows a warm face where another camera sees a face."""

from enum import Enum, auto

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.thermal import ZERO_CELSIUS
from appliance.imaging.align import warp
from appliance.vision.face import Face

COARSE_WIDTH = 32  # A sensor no wider than this shows warmth, and no shape.
LEAST_WIDTH = 16  # Of a face, in the pixels of a sensor that shows shapes.
SIDE = 48  # Of the patch that is judged, which spans two face boxes each way.
LEAST_CONTRAST = 2.0  # Kelvin, between the face and the coolest of its surroundings.
HOT_CELSIUS = 28.0  # Against such a background a face need not stand out.
LEAST_RELIEF = 0.12  # Kelvin that a smooth surface does not explain.
SKIN = 0.45  # From the background (0) to the warmest skin (1). Cheeks in winter still pass.
AS_WARM = 0.8
# Each pixel of the patch, in half boxes from the face's centre.
_Y, _X = (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2) / (SIDE / 4)
_RADIUS = np.hypot(_X, _Y)
_FACE = _RADIUS < 0.8
_UPPER = _FACE & (_Y < 0)
_JAWS = [_FACE & (_Y > 0.15) & side for side in (_X < 0, _X > 0)]
# Left, right and above. The neck below is as warm as the face.
_AROUND = [(abs(_Y) < 0.6) & (_X < -1.3), (abs(_Y) < 0.6) & (_X > 1.3), (abs(_X) < 0.6) & (_Y < -1.35)]


class Warmth(Enum):
    """What the thermal camera sees where the face is."""

    FACE = auto()
    SOMETHING = auto()  # Warm, to a sensor too coarse to tell a face from a warm plate.
    UNSURE = auto()  # All around is as warm as skin.
    NONE = auto()


SCORES = {Warmth.FACE: 3.0, Warmth.NONE: -4.0}


def shows_shapes(image: Pixels) -> bool:
    return bool(max(image.shape) > COARSE_WIDTH)


def warmth(image: Pixels, face: Face) -> Warmth:
    """Judged by contrast, since skin in winter is far below any fixed temperature."""
    patch, seen = _patch(image, face)
    if seen[_FACE].mean() < 0.8:
        return Warmth.NONE
    skin = np.quantile(patch[_FACE & seen], 0.85)
    background = float(np.quantile(patch[seen], 0.03))
    if not shows_shapes(image):
        return Warmth.SOMETHING if skin - background >= LEAST_CONTRAST else _too_hot(background)
    if skin - background < LEAST_CONTRAST:
        return _too_hot(background) if _relief(patch, _FACE & seen) >= LEAST_RELIEF else Warmth.NONE
    level = (patch - background) / (skin - background)
    # Glasses or a hat hide much of the upper half, but what shows of it is the warmest skin.
    filled = _share(level > AS_WARM, _UPPER & seen) > 0.15
    filled &= all(_share(level > SKIN, part & seen) > 0.6 for part in _JAWS)
    bounded = all(_share(level > AS_WARM, part & seen) < 0.5 for part in _AROUND)
    shaped = filled and bounded and _relief(patch, _FACE & _inside((level > SKIN) & seen)) >= LEAST_RELIEF
    return Warmth.FACE if shaped else Warmth.NONE


def warm_head(image: Pixels) -> tuple[Floats, float] | None:
    """The centre and width of the broadest warm patch, to calibrate by a person."""
    factor = 320 / image.shape[1]
    celsius = cv2.resize(_celsius(image), None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    background, skin = np.quantile(celsius, (0.1, 0.995))
    if skin - background < LEAST_CONTRAST:
        return None
    warm = np.pad(celsius > background + 0.7 * (skin - background), 1).astype(np.uint8)
    cv2.drawContours(warm, cv2.findContours(warm, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 1, cv2.FILLED)
    depth = cv2.distanceTransform(warm, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    centre = np.argwhere(depth > 0.85 * depth.max()).mean(axis=0)[::-1]
    return (centre + 0.5) / factor - 0.5, 2 * float(depth.max()) / factor


def _celsius(image: Pixels) -> Floats:
    return (image.astype(np.float32) - ZERO_CELSIUS) / 100


def _too_hot(background: float) -> Warmth:
    return Warmth.UNSURE if background > HOT_CELSIUS else Warmth.NONE


def _patch(image: Pixels, face: Face) -> tuple[Floats, Pixels]:
    """The face and its surroundings in degrees, and which of that is inside the picture."""
    scale = SIDE / 2 / face.box[2:]
    matrix = np.column_stack([np.diag(scale), (SIDE - 1) / 2 - face.centre * scale])
    seen = warp(np.ones(image.shape, np.float32), matrix, (SIDE, SIDE), cv2.BORDER_CONSTANT) > 0.99
    return warp(_celsius(image), matrix, (SIDE, SIDE)), seen


def _share(chosen: Pixels, among: Pixels) -> float:
    return float((chosen & among).sum() / max(among.sum(), 1))


def _inside(warm: Pixels) -> Pixels:
    """Within the outline and clear of it, so that the edge of a plate does not count as a feature."""
    outline = np.zeros(warm.shape, np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(cv2.findNonZero(warm.astype(np.uint8))), 1)
    return np.asarray(cv2.erode(outline, np.ones((7, 7), np.uint8)) > 0)


def _relief(patch: Floats, where: Pixels) -> float:
    """What is left of eyes, nose and mouth once noise and any smooth hot spot are taken away."""
    if where.sum() < _FACE.sum() / 3:
        return 0.0
    x, y, values = _X[where], _Y[where], cv2.blur(patch, (3, 3))[where]
    smooth = np.column_stack([x**across * y**down for across in range(5) for down in range(5 - across)])
    return float(np.std(values - smooth @ np.linalg.lstsq(smooth, values, rcond=None)[0]))
