"""The markers of a calibration board."""

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.light import grey


def find_markers(image: Pixels) -> dict[int, Floats]:
    """Each marker's four corners, by its number. Warmed, the black of a print is the brighter part."""
    levels = np.interp(grey(image), np.quantile(grey(image), (0, 1)), (0, 255)).astype(np.uint8)
    if image.dtype != np.uint8:
        levels = 255 - levels
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_ARUCO_ORIGINAL), settings)
    corners, numbers, _ = detector.detectMarkers(levels)
    return {int(np.ravel(numbers)[index]): each.reshape(4, 2).astype(np.float32) for index, each in enumerate(corners)}
