"""What the thermal stand-in does to pictures. The settings were fixed on single spectra, before any search."""

from dataclasses import dataclass

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels

FACE_SIZE = (168, 192)  # Width and height of the faces that it takes, cropped as those of Yale B are.
FACE_EYES = (0.208, 0.242, 0.783, 0.242)  # The pupils of that set's mean face, as shares of the width and height.
SENSOR = (28, 32)  # Width and height of the face, in thermal pixels.
SHADING = 8.0  # In thermal pixels: brightness that changes more slowly than this comes from the lamp.
BLUR = 3.0  # In pixels of the source.
SHIFT = 0.5  # The same: the error of registration.
DRIFT = 0.05  # Slow changes over the face, as a share of its mean.
NOISE = 0.01  # The same, for each thermal pixel.
GLASS = 0.15  # How warm glass looks beside skin.
LENS_AXES = (54, 50)  # Large, because smaller lenses cost thermal far less than they do in the paper.


@dataclass(frozen=True)
class Glasses:
    """Simulated spectacles. One person's pair."""

    lenses: Floats  # 1 behind glass, 0 elsewhere.

    @classmethod
    def drawn(cls, random: np.random.Generator) -> "Glasses":
        lenses = np.zeros(FACE_SIZE[::-1], np.uint8)
        axes = (np.array(LENS_AXES) * random.uniform(0.9, 1.1, 2)).round().astype(int).tolist()
        centres = np.reshape(FACE_EYES, (2, 2)) * FACE_SIZE + (0, random.uniform(7, 13))
        for centre in centres.round().astype(int).tolist():
            cv2.ellipse(lenses, centre, axes, 0, 0, 360, 255, cv2.FILLED, cv2.LINE_AA)
        return cls(lenses / 255)

    def in_visible_light(self, picture: Pixels) -> Pixels:
        """A dark rim, and lenses that let nearly all light through."""
        rim = cv2.morphologyEx(self.lenses, cv2.MORPH_GRADIENT, np.ones((4, 4), np.uint8))
        return np.asarray(picture * (1 - 0.08 * self.lenses) * (1 - 0.6 * rim)).round().astype(np.uint8)


def as_thermal(picture: Pixels, glasses: Glasses | None, random: np.random.Generator) -> Pixels:
    """A small, drifting and noisy 16-bit picture, in which glass is opaque."""
    small = cv2.resize(picture.astype(np.float64), SENSOR, interpolation=cv2.INTER_AREA)
    heat = picture / (cv2.resize(cv2.GaussianBlur(small, (0, 0), SHADING), FACE_SIZE) + 1)
    heat += cv2.resize(random.normal(0, DRIFT, (3, 3)), FACE_SIZE, interpolation=cv2.INTER_CUBIC)
    if glasses:
        heat += (GLASS - heat) * glasses.lenses
    shift = np.column_stack([np.eye(2), random.normal(0, SHIFT, 2)])
    moved = cv2.warpAffine(heat, shift, FACE_SIZE, borderMode=cv2.BORDER_REPLICATE)
    sensed = cv2.resize(cv2.GaussianBlur(moved, (0, 0), BLUR), SENSOR, interpolation=cv2.INTER_AREA)
    counts = 7000 + 1000 * (sensed + random.normal(0, NOISE, sensed.shape))
    return np.asarray(counts).clip(0, 65535).round().astype(np.uint16)
