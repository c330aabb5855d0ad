"""A data set's samples as the door would see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from appliance.capture.photos import read_samples, to_bgr
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import SPECTRA, Spectrum
from appliance.imaging.align import similarity, transform
from appliance.recognition.experts import View, Views
from appliance.vision.face import Face
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import ARCFACE_POINTS
from appliance_training.datasets.model import Eyes, Sample

ARCFACE_BOX = np.array([[16.0, 8.0], [96.0, 112.0]])


@dataclass(frozen=True)
class Seen:
    """A sample's face, as the door's own detector finds it."""

    views: Views
    face: Face  # In the first view.


def see(
    sample: Sample, eyes: Eyes | None, finder: FaceFinder | None, spectra: Sequence[Spectrum] = SPECTRA
) -> Seen | None:
    """None when a picture shows no single face. A thermal picture takes its place from the one before it."""
    placed = dict(_placed(sample, eyes, finder, spectra))
    if not placed or placed.keys() != sample.paths.keys() & set(spectra):
        return None
    return Seen({spectrum: view for spectrum, (view, _) in placed.items()}, next(iter(placed.values()))[1])


def _placed(
    sample: Sample, eyes: Eyes | None, finder: FaceFinder | None, spectra: Sequence[Spectrum]
) -> Iterator[tuple[Spectrum, tuple[View, Face]]]:
    shares = None if eyes is None else np.reshape(eyes, (2, 2))
    turns = 0
    for spectrum in (spectrum for spectrum in spectra if spectrum in sample.paths):
        picture = read_samples(sample.paths[spectrum])
        if finder and eyes is None and spectrum != "thermal":
            photo = to_bgr(picture)
            found = finder.in_photo(photo)
            if not found or not found.dominant:
                return
            # The finder may have stood the picture upright, and the thermal one must follow.
            turns = next(turn for turn in range(4) if np.array_equal(np.rot90(photo, turn), found.image))
            shares = (found.face.landmarks[:2] + 0.5) / found.image.shape[1::-1]
            yield spectrum, (View(found.image, found.face.landmarks), found.face)
        elif shares is None:
            raise ApplianceError(f"{sample.paths[spectrum]}: nothing says where the eyes are: give --eyes")
        else:
            picture = np.ascontiguousarray(np.rot90(picture, turns))
            matrix = similarity(ARCFACE_POINTS[:2], shares * picture.shape[1::-1] - 0.5)
            near, far = transform(ARCFACE_BOX, matrix)
            face = Face(np.concatenate([near, far - near]), transform(ARCFACE_POINTS, matrix), 1.0)
            yield spectrum, (View(picture if spectrum == "thermal" else to_bgr(picture), face.landmarks), face)
