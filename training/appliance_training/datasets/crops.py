"""From a data set's paths to the crops that the device would make of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Pixels
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.recognition.bundle import Bundle, builtin_path
from appliance.recognition.networks import Networks
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import eyes_crop
from appliance_training.datasets.faces import see
from appliance_training.datasets.model import DataSet, Sample
from appliance_training.progress import Progress, silent


@dataclass(frozen=True)
class Crops:
    """A data set's faces, cut out and aligned in each spectrum."""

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
        return deal_people(self.source, self.people, shares, least, seed)


def deal_people(
    source: Path, names: NDArray[np.str_], shares: Sequence[float], least: Sequence[int], seed: int
) -> list[NDArray[np.str_]]:
    """Deal the people out at random, into groups of about these shares and at least these sizes."""
    people: NDArray[Any] = np.random.default_rng(seed).permutation(np.unique(names))
    if len(people) < sum(least):
        raise ApplianceError(
            f"{source}: too few people, {len(people)}: collect pictures "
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
        if seen := see(sample, dataset.eyes, finder, spectra):
            kept.append(sample)
            pixels.append([eyes_crop(view.image, view.landmarks) for view in seen.views.values()])
        else:
            faceless.append(sample)
        progress("Cropping faces", done, len(samples))
    if not kept:
        raise ApplianceError(f"{dataset.source}: no face was found: if the pictures are already aligned, give --eyes")
    incomplete = len(dataset.samples) - len(samples)
    return Crops(
        dataset.source, tuple(spectra), tuple(kept), np.array(pixels), dataset.simulated, tuple(faceless), incomplete
    )
