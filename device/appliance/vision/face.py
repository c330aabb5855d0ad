"""A face in a picture, and what finds one."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from appliance.arrays import Floats, Pixels


@dataclass(frozen=True)
class Face:
    """Where a face is in a picture."""

    box: Floats  # Left, top, width, height.
    landmarks: Floats  # Rows of x, y: two eyes, the nose tip, two mouth corners; the picture's left first.
    confidence: float  # From 0 to 1.

    @property
    def width(self) -> float:
        return float(self.box[2])

    @property
    def size(self) -> float:
        """The side of a square with the box's area."""
        return float(np.sqrt(self.box[2] * self.box[3]))

    @property
    def centre(self) -> Floats:
        return self.box[:2] + self.box[2:] / 2

    @property
    def tilt(self) -> float:
        """Of the line between the eyes, in degrees clockwise."""
        across, down = self.landmarks[1] - self.landmarks[0]
        return float(np.degrees(np.arctan2(down, across)))

    def moved(self, scale: float, shift: Floats | tuple[float, float] = (0, 0)) -> "Face":
        """The same face in a picture that is scaled, then shifted."""
        box = np.concatenate([self.box[:2] * scale + shift, self.box[2:] * scale])
        return Face(box, self.landmarks * scale + shift, self.confidence)

    def turned(self, quarters: int) -> "Face":
        """The same box, with the landmarks turned about its centre by so many right angles."""
        points = (self.landmarks - self.centre) @ (1, 1j) * 1j**quarters
        return Face(self.box, np.column_stack([points.real, points.imag]) + self.centre, self.confidence)

    def overlap(self, other: "Face") -> float:
        """The boxes' intersection over their union."""
        near = np.maximum(self.box[:2], other.box[:2])
        far = np.minimum(self.box[:2] + self.box[2:], other.box[:2] + other.box[2:])
        shared = np.maximum(far - near, 0).prod()
        return float(shared / (self.box[2:].prod() + other.box[2:].prod() - shared))


class Detector(Protocol):
    """Finds faces, and places their landmarks."""

    slack: float  # Landmarks this near to its own serve as well. A share of the face's size.

    def scan(self, image: Pixels, smallest: float) -> list[Face]:
        """Candidates down to about `smallest` pixels wide, found on a reduced copy. Landmarks are rough."""

    def glance(self, image: Pixels, smallest: float) -> list[Face]:
        """The same with the least effort, or nothing. Where it finds a clear face, it misses no other that wide."""

    def refine(self, image: Pixels, near: Face) -> Face | None:
        """Look closely where a face is expected: confirm it and place its landmarks, or give None."""

    def is_upright(self, image: Pixels, face: Face) -> bool:
        """Whether a face that it has found is really the way up that its landmarks say."""
