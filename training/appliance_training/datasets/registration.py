"""Pairs whose two crops do not lie on each other. They spoil CCA, which compares them pixel by pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance_training.datasets.crops import Crops
from appliance_training.datasets.model import Sample

REACH = 8  # In pixels of the crop: the largest offset that is tried.
TOLERATED = 2
CLEARLY = 0.2  # The gain in correlation that tells a true offset from a shadow or a pair of glasses.


@dataclass(frozen=True)
class Misregistration:
    """A sample whose spectra do not line up."""

    sample: Sample
    right: int  # How far the second spectrum's crop lies from the first's, in pixels of the crop.
    down: int


def badly_registered(crops: Crops) -> list[Misregistration]:
    """Edges are compared, since what is bright in one spectrum may be dark in another."""
    found = []
    for sample, (first, second) in zip(crops.samples, crops.pixels, strict=True):
        middle = _edges(first)[REACH:-REACH, REACH:-REACH]
        fit = cv2.matchTemplate(_edges(second), middle, cv2.TM_CCORR_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(fit)
        if max(abs(x - REACH), abs(y - REACH)) > TOLERATED and best > fit[REACH, REACH] + CLEARLY:
            found.append(Misregistration(sample, x - REACH, y - REACH))
    return found


def _edges(crop: Pixels) -> Floats:
    """Gradients with their angle doubled, so that an edge and its negative look the same."""
    smooth = cv2.GaussianBlur(crop.astype(np.float32), (0, 0), 1)
    gradient = cv2.Sobel(smooth, -1, 1, 0) + 1j * cv2.Sobel(smooth, -1, 0, 1)
    doubled = np.sqrt(np.abs(gradient)) * np.exp(2j * np.angle(gradient))
    return np.dstack([doubled.real, doubled.imag]).astype(np.float32)
