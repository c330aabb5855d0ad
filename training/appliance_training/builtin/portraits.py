"""The training faces, cut out at one size and model-labelled with YuNet's landmarks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.photos import entries_in, photos_in, read_photo
from appliance.domain.errors import ApplianceError
from appliance.imaging.align import similarity, transform, warp
from appliance.imaging.light import grey
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import ARCFACE_POINTS
from appliance.vision.yunet import MIRRORED_ORDER

SIDE = 144
POINTS = ARCFACE_POINTS + (SIDE - 1) / 2 - ARCFACE_POINTS.mean(axis=0)
LOOKS = 6  # YuNet's landmarks wander with the framing, so a label is the mean of several looks.


@dataclass(frozen=True)
class Portrait:
    """One person's aligned training picture."""

    person: str
    image: Pixels  # Square and grey, with the landmarks near `POINTS`.
    landmarks: Floats

    def mirrored(self) -> "Portrait":
        return Portrait(self.person, cv2.flip(self.image, 1), _mirror(self.landmarks))

    def steadied(self) -> "Portrait":
        """With the eyes where all five landmarks put them, so that a glance or a turn moves the crop less."""
        eyes = transform(POINTS[:2], similarity(POINTS, self.landmarks))
        return replace(self, landmarks=np.vstack([eyes, self.landmarks[2:]]))


def photos_by_person(folder: Path, without: Collection[str] = ()) -> list[Path]:
    """The photos in a folder that holds a folder for each person."""
    people = [entry for entry in entries_in(folder) if entry.is_dir()] if folder.is_dir() else []
    photos = [path for person in people if person.name not in without for path in photos_in(person)]
    if len({path.parent for path in photos}) < 2:
        raise ApplianceError(f"{folder}: expected a folder of photos for each of two people or more")
    return photos


def labelled(photo: Path, finder: FaceFinder) -> Portrait:
    found = finder.in_photo(read_photo(photo))
    if found is None:
        raise ApplianceError(f"{photo}: no face found")
    matrix = similarity(found.face.landmarks, POINTS)
    image = warp(found.image, matrix, (SIDE, SIDE))
    looks = [transform(found.face.landmarks, matrix), *_looks(image, finder)]
    looks += [_mirror(look) for look in _looks(cv2.flip(image, 1), finder)]
    return Portrait(str(photo.parent), grey(image), np.mean(looks, axis=0))


def _looks(image: Pixels, finder: FaceFinder) -> Iterator[Floats]:
    for angle in np.linspace(-5, 5, LOOKS):
        matrix = np.asarray(cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), angle, 1), float)
        if found := finder.in_frame(warp(image, matrix, (SIDE, SIDE)), 160):
            yield transform(found.face.landmarks, np.asarray(cv2.invertAffineTransform(matrix)))


def _mirror(landmarks: Floats) -> Floats:
    return np.asarray(landmarks[MIRRORED_ORDER] * (-1, 1) + (SIDE - 1, 0))
