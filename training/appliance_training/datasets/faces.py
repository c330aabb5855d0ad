"""A data set's samples as the door would see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.photos import read_samples, to_bgr
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import SPECTRA, Spectrum
from appliance.imaging.align import similarity, transform
from appliance.recognition.experts import View, Views
from appliance.recognition.networks import Networks
from appliance.vision.face import Face
from appliance.vision.finder import FaceFinder, FaceInImage
from appliance.vision.normalise import ARCFACE_POINTS
from appliance_training.datasets.model import DataSet, Eyes, Sample
from appliance_training.progress import Progress, silent

ARCFACE_BOX = np.array([[16.0, 8.0], [96.0, 112.0]])


class DamagedPicture(ApplianceError):
    """A file that cannot be read as a picture, or that is of one flat shade."""


@dataclass(frozen=True)
class Seen:
    """A sample's face, as the door's own detector finds it."""

    views: Views
    face: Face  # In the first view.


@dataclass
class LeftOut:
    """The samples that could not be used."""

    faceless: list[Sample] = field(default_factory=list)  # Failures to acquire.
    damaged: list[str] = field(default_factory=list)  # Each names a file, and what is wrong with it.

    def nothing_left(self, source: Path) -> ApplianceError:
        """The error for a data set of which every sample was left out."""
        if len(self.damaged) > len(self.faceless):
            return ApplianceError(f"{source}: no picture can be used. {self.damaged[0]}")
        return ApplianceError(f"{source}: no face was found: if the pictures are already aligned, give --eyes")


def finder_for(dataset: DataSet, networks: Networks) -> FaceFinder | None:
    """The bundle's own, as at the door. But a cascade needs a whole head, which aligned pictures seldom show."""
    return None if dataset.eyes and networks.bundle.design.detector.kind == "cascade" else networks.finder


def each_seen(
    samples: Sequence[Sample],
    eyes: Eyes | None,
    finder: FaceFinder | None,
    spectra: Sequence[Spectrum],
    left_out: LeftOut,
    progress: Progress = silent,
) -> Iterator[tuple[int, Seen]]:
    """The samples that show a face, by their index. The others are added to `left_out`."""
    for index, sample in enumerate(samples):
        try:
            seen = see(sample, eyes, finder, spectra)
        except DamagedPicture as error:
            left_out.damaged.append(str(error))
        else:
            if seen:
                yield index, seen
            else:
                left_out.faceless.append(sample)
        progress("Reading faces", index + 1, len(samples))


def see(
    sample: Sample, eyes: Eyes | None, finder: FaceFinder | None, spectra: Sequence[Spectrum] = SPECTRA
) -> Seen | None:
    """None when a picture shows no single face. A thermal picture takes its place from the one before it.

    A `finder` always places the landmarks. `eyes` then only say where to look if its search finds nothing.
    """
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
        picture = _read(sample.paths[spectrum])
        if finder and spectrum != "thermal":
            photo = to_bgr(picture)
            found = finder.in_photo(photo)
            if (
                eyes
                and not found
                and (near := finder.detector.refine(photo, _face_at(np.reshape(eyes, (2, 2)), photo)))
            ):
                found = FaceInImage(photo, near, dominant=True)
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
            face = _face_at(shares, picture)
            yield spectrum, (View(picture if spectrum == "thermal" else to_bgr(picture), face.landmarks), face)


def _read(path: Path) -> Pixels:
    try:
        picture = read_samples(path)
    except ApplianceError as error:
        raise DamagedPicture(str(error)) from error
    if (picture == picture[0, 0]).all():
        raise DamagedPicture(f"{path}: the picture is blank")
    return picture


def _face_at(eyes: Floats, picture: Pixels) -> Face:
    matrix = similarity(ARCFACE_POINTS[:2], eyes * picture.shape[1::-1] - 0.5)
    near, far = transform(ARCFACE_BOX, matrix)
    return Face(np.concatenate([near, far - near]), transform(ARCFACE_POINTS, matrix), 1.0)
