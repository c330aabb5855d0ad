"""From a data set's paths to the crops that the device would make of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats, Pixels, Spectrum
from appliance.capture.photos import read_samples, to_bgr
from appliance.errors import ApplianceError
from appliance.recognition.bundle import Bundle, builtin_path
from appliance.recognition.networks import Networks
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import eyes_crop
from appliance_training.datasets.model import DataSet, Eyes, Sample
from appliance_training.progress import Progress, silent


@dataclass(frozen=True)
class Crops:
    source: Path
    spectra: tuple[Spectrum, ...]
    samples: tuple[Sample, ...]
    pixels: Pixels  # Samples by spectra by 64 by 48.
    simulated: bool
    faceless: tuple[Sample, ...] = ()  # Failures to acquire.
    incomplete: int = 0  # How many samples lacked one of the spectra.

    @property
    def people(self) -> NDArray[np.str_]:
        """Who is in each sample."""
        return np.array([sample.person for sample in self.samples])

    def of(self, spectrum: Spectrum) -> Pixels:
        return self.pixels[:, self.spectra.index(spectrum)]

    def among(self, people: Sequence[str] | NDArray[np.str_]) -> "Crops":
        rows = np.flatnonzero(np.isin(self.people, people))
        return replace(self, samples=tuple(self.samples[row] for row in rows), pixels=self.pixels[rows])

    def split_people(self, shares: Sequence[float], least: Sequence[int], seed: int) -> list[NDArray[np.str_]]:
        """Deal the people out at random, into groups of about these shares and at least these sizes."""
        people: NDArray[Any] = np.random.default_rng(seed).permutation(np.unique(self.people))
        if len(people) < sum(least):
            raise ApplianceError(
                f"{self.source}: too few people, {len(people)}: collect {' and '.join(self.spectra)} pictures "
                f"of at least {sum(least)}, so that some can be kept apart for testing"
            )
        sizes = np.array(least)
        for _ in range(len(people) - sizes.sum()):
            sizes[np.argmin(sizes / np.array(shares))] += 1
        return np.split(people, sizes.cumsum()[:-1])


def load_crops(
    dataset: DataSet,
    spectra: Sequence[Spectrum],
    finder: FaceFinder | None = None,
    progress: Progress = silent,
) -> Crops:
    """Crop the samples that have all these spectra. Without fixed eyes, `finder` or `builtin` finds the faces.

    No detector works on thermal pictures: they take the eyes of the spectrum before them in `spectra`.
    """
    samples = dataset.having(*spectra)
    if not finder and not dataset.eyes:
        finder = Networks.load(Bundle.open(builtin_path())).finder
    kept, pixels, faceless = [], [], []
    for done, sample in enumerate(samples, 1):
        crops = list(_crops(sample, spectra, dataset.eyes, finder))
        if len(crops) == len(spectra):
            kept.append(sample)
            pixels.append(crops)
        else:
            faceless.append(sample)
        progress("Cropping faces", done, len(samples))
    if not kept:
        raise ApplianceError(f"{dataset.source}: no face was found: if the pictures are already aligned, give --eyes")
    incomplete = len(dataset.samples) - len(samples)
    return Crops(
        dataset.source, tuple(spectra), tuple(kept), np.array(pixels), dataset.simulated, tuple(faceless), incomplete
    )


def _crops(
    sample: Sample, spectra: Sequence[Spectrum], fixed: Eyes | None, finder: FaceFinder | None
) -> Iterator[Pixels]:
    """Stops at the first picture without a face."""
    shares: Floats | None = np.reshape(fixed, (2, 2)) if fixed else None
    turns = 0
    for spectrum in spectra:
        picture = read_samples(sample.paths[spectrum])
        if finder and not fixed and spectrum != "thermal":
            photo = to_bgr(picture)
            found = finder.in_photo(photo)
            if not found or not found.dominant:
                return
            # The finder may have stood the picture upright, and the deep and thermal ones must follow.
            turns = next(turn for turn in range(4) if np.array_equal(np.rot90(photo, turn), found.image))
            shares = (found.face.landmarks[:2] + 0.5) / found.image.shape[1::-1]
        if shares is None:
            raise ApplianceError(f"{sample.paths[spectrum]}: nothing says where the eyes are: give --eyes")
        picture = np.ascontiguousarray(np.rot90(picture, turns))
        yield eyes_crop(picture, shares * picture.shape[1::-1] - 0.5)
