"""The normalised crops that experts take. Training uses these too, so the two cannot drift apart."""

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.domain.kinds import CropKind
from appliance.imaging.align import similarity, warp
from appliance.imaging.light import SHADOW_TARGET, brighten, grey

ARCFACE_SIDE = 112
ARCFACE_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
ARCFACE_SKIN = np.s_[40:100, 28:84]  # From the brows to the mouth, with no background.
EYES_SHAPE = (64, 48)  # Rows, columns.
EYES_POINTS = np.array([[10.5, 18.0], [36.5, 18.0]])
CROP_SHAPES = {"arcface": (3, ARCFACE_SIDE, ARCFACE_SIDE), "eyes": (1, *EYES_SHAPE)}


def arcface_crop(image: Pixels, landmarks: Floats) -> Pixels:
    """112x112, aligned on five points, and exposed for the face. Black beyond the picture, as in training."""
    crop = warp(image, similarity(landmarks, ARCFACE_POINTS), (ARCFACE_SIDE, ARCFACE_SIDE), cv2.BORDER_CONSTANT)
    return brighten(crop, crop[ARCFACE_SKIN])


def eyes_crop(image: Pixels, landmarks: Floats) -> Pixels:
    """The papers' crop: 64 rows of 48 grey levels, aligned on the eyes and equalised. Takes any bit depth."""
    crop = grey(warp(image, similarity(landmarks[:2], EYES_POINTS), (EYES_SHAPE[1], EYES_SHAPE[0])))
    if crop.dtype != np.uint8:
        # By rank, because one hot spot would squeeze the face's values into a few of 256 levels.
        rank = np.searchsorted(np.sort(crop, axis=None), crop, side="right")
        return np.asarray(255 * (rank - rank.min()) / max(np.ptp(rank), 1)).round().astype(np.uint8)
    return cv2.equalizeHist(crop)


def planes(image: Pixels) -> Floats:
    """A batch of one, channels first, in floats from 0 to 255: what every graph takes."""
    return np.atleast_3d(image).transpose(2, 0, 1)[None].astype(np.float32, order="C")


def normalise(kind: CropKind, image: Pixels, landmarks: Floats) -> Floats:
    """An expert's input: RGB for `arcface`, one grey plane for `eyes`."""
    if kind == "eyes":
        return planes(eyes_crop(image, landmarks))
    return planes(arcface_crop(image, landmarks)[..., ::-1])


def in_hard_light(arcface: Floats) -> bool:
    """Whether a quarter of the face is in shadow that brightening could not lift."""
    return bool(np.mean(arcface[0, 1][ARCFACE_SKIN] < 0.9 * 255 * SHADOW_TARGET) > 0.25)
