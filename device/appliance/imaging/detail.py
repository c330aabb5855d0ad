"""A frame reduced to its edges and texture, which a change of light leaves much as they were."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.light import grey

LONGER_SIDE = 320
CELL = 8
LEAST_ENERGY = 6.0  # A cell with less is a bare wall.
_ROOTS = (np.sqrt(np.arange(256) + 4) * 16).astype(np.float32)  # So that detail in shadow counts too.


@dataclass(frozen=True)
class Detail:
    """A small grey copy of a frame, and its fine detail. Pictures are compared in square cells of it."""

    grey: Pixels
    fine: Floats
    scale: float  # From the frame's pixels to these.

    @classmethod
    def of(cls, image: Pixels) -> "Detail":
        scale = LONGER_SIDE / max(image.shape)
        width, height = (max(round(side * scale), CELL) for side in image.shape[1::-1])
        if scale != 0.5:
            image = cv2.resize(image, (2 * width, 2 * height))
        small = cv2.resize(grey(image), (width, height), interpolation=cv2.INTER_AREA)
        small = np.ascontiguousarray(small[: height // CELL * CELL, : width // CELL * CELL])
        levels: Floats = cv2.LUT(small, _ROOTS).astype(np.float32, copy=False)
        return cls(small, np.subtract(cv2.GaussianBlur(levels, (5, 5), 0.8), cv2.blur(levels, (9, 9))), scale)

    @cached_property
    def energy(self) -> Floats:
        """How much detail each cell holds."""
        return by_cell(self.fine * self.fine)

    @cached_property
    def noise(self) -> float:
        """The energy of the barest cells. It is capped, since a busy picture has none that are bare."""
        return min(float(np.sort(self.energy, axis=None)[self.energy.size // 10]), LEAST_ENERGY)

    @cached_property
    def textured(self) -> Pixels:
        """The cells in which a movement would show."""
        return self.energy > max(LEAST_ENERGY, 3 * self.noise)

    def moved_back(self, matrix: Floats) -> Floats:
        """The fine detail with a movement undone, and NaN where that lies beyond the picture."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(self.fine, matrix, self.fine.shape[::-1], flags=flags, borderValue=np.nan))


def by_cell(values: Floats) -> Floats:
    """The mean of each cell."""
    size = (values.shape[1] // CELL, values.shape[0] // CELL)
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA))
