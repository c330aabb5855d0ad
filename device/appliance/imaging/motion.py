"""Noticing change in a scene, cheaply."""

import cv2

from appliance.arrays import Pixels
from appliance.imaging.light import grey

MOTION_LEVELS = 6  # Of 255, in any cell of the thumbnail.


def thumbnail_of(image: Pixels) -> Pixels:
    # Each cell averages sixteen samples, which quietens sensor noise without reading the whole frame.
    sampled = cv2.resize(image, (128, 96), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(grey(sampled), (32, 24), interpolation=cv2.INTER_AREA)
