"""Folders in the style of the cropped Yale B set, whose file names give the lamp's direction."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import cv2

from appliance.arrays import Pixels
from appliance.capture.photos import entries_in, photos_in, read_photo
from appliance.domain.errors import ApplianceError
from appliance.imaging.light import grey
from appliance.imaging.simulated_thermal import FACE_EYES, FACE_SIZE
from appliance_training.datasets.model import FRONTAL, Eyes

SIZE = FACE_SIZE
EYES: Eyes = FACE_EYES
FRONTAL_WITHIN = 26  # Degrees.
_LAMP = re.compile(r"A([+-]\d{3})E([+-]\d{2})$", re.IGNORECASE)


@dataclass(frozen=True)
class Lit:
    """A picture and its lamp, in degrees."""

    path: Path
    azimuth: int
    elevation: int

    @property
    def angle(self) -> float:
        """Between the lamp and the camera's axis."""
        cosine = math.cos(math.radians(self.azimuth)) * math.cos(math.radians(self.elevation))
        return math.degrees(math.acos(cosine))

    @property
    def light(self) -> str:
        return FRONTAL if self.angle <= FRONTAL_WITHIN else "lateral"

    def read(self) -> Pixels:
        picture = grey(read_photo(self.path))
        height, width = picture.shape
        if width > height:
            raise ApplianceError(f"{self.path}: {width}x{height}, expected a cropped face such as 168x192")
        return cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)


def lit_pictures(root: Path) -> dict[str, list[Lit]]:
    """By person. Empty if the folder is of another style."""
    people = {}
    for folder in filter(Path.is_dir, entries_in(root)):
        lamps = ((path, _LAMP.search(path.stem)) for path in photos_in(folder))
        if pictures := [Lit(path, int(lamp[1]), int(lamp[2])) for path, lamp in lamps if lamp]:
            people[folder.name] = pictures
    return people
