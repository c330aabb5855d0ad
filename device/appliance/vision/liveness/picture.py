"""One frame with a face in it, in the forms that the cues look at."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging import colour
from appliance.imaging.detail import CELL, Detail
from appliance.imaging.lens import black_edges
from appliance.imaging.light import MAX_GAIN, WHITE, noise_level
from appliance.vision.face import Face

LEAST_LEVELS = 14  # Between black and white, in steps of the noise. With fewer, a print and a face look the same.
DIM_LEVELS = 40
COLOUR_NOISE = 0.4  # The colourfulness that noise alone gives, in steps of the noise.
LEAST_ROOM = 1.8  # Face sizes. With less around it, the networks take a live face for a print held close.
# In face sizes from the face's centre: the half axes of a head with its hair, and where the shoulders may begin.
HEAD = (0.75, 1.0)
HEAD_RISE = 0.15
SHOULDERS = 0.45
BODY_HALF_WIDTH = 1.9


@dataclass(frozen=True)
class LivenessPicture:
    """A frame and the face in it. Each derived form is made once, when a cue first asks for it."""

    image: Pixels
    face: Face

    @cached_property
    def miniature(self) -> Pixels:
        return colour.miniature(self.image)

    @cached_property
    def white(self) -> float:
        return colour.white_level(self.miniature)

    @property
    def exposure(self) -> float:
        """The gain that goes half the way to a full exposure. All of it would lift the noise too far."""
        return float(np.sqrt(np.clip(WHITE / self.white, 1, MAX_GAIN)))

    @cached_property
    def has_colour(self) -> bool:
        return colour.colourfulness(self.miniature) >= max(colour.LEAST_COLOUR, COLOUR_NOISE / self.levels)

    @cached_property
    def levels(self) -> float:
        """How many steps of the noise lie between black and white."""
        return self.white / max(noise_level(self.image), 2.0)

    @property
    def too_dark(self) -> bool:
        return self.levels < LEAST_LEVELS

    @property
    def dim(self) -> bool:
        return self.levels < DIM_LEVELS

    @property
    def too_near(self) -> bool:
        return bool(min(self.image.shape[:2]) < LEAST_ROOM * self.face.size)

    @cached_property
    def black_edges(self) -> Pixels | None:
        return black_edges(self.miniature)

    @cached_property
    def detail(self) -> Detail:
        return Detail.of(self.image)

    @cached_property
    def small_face(self) -> Face:
        """The face in the coordinates of `detail`."""
        return self.face.moved(self.detail.scale)

    @cached_property
    def background(self) -> Pixels:
        """The cells of `detail` that show neither the person nor a black edge."""
        across, down = self._cell_places
        beyond_head = (across / HEAD[0]) ** 2 + (down / HEAD[1]) ** 2 > 1
        cells: Pixels = beyond_head & ((down < SHOULDERS + HEAD_RISE) | (abs(across) > BODY_HALF_WIDTH))
        if self.black_edges is not None:
            edges = cv2.resize(self.black_edges * 255, cells.shape[::-1], interpolation=cv2.INTER_AREA)
            cells &= edges == 0
        return cells

    @cached_property
    def surroundings(self) -> Floats:
        """A weight for each cell: 1 beside and above the head, falling with distance, and 0 on the person."""
        across, down = self._cell_places
        nearness = np.minimum(1.6 / (across**2 + down**2 + 0.1), 1)
        return np.asarray(nearness * (self.background & (down < SHOULDERS + HEAD_RISE)))

    @cached_property
    def _cell_places(self) -> tuple[Floats, Floats]:
        """Across and down from the middle of the head, in face sizes."""
        rows, columns = (side // CELL for side in self.detail.fine.shape)
        face = self.small_face
        across = ((np.arange(columns) + 0.5) * CELL - face.centre[0]) / face.size
        down = ((np.arange(rows) + 0.5) * CELL - face.centre[1]) / face.size + HEAD_RISE
        return across[None], down[:, None]
