"""From a data set's paths to the crops that the device would make of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
from appliance_training.datasets.faces import LeftOut, each_seen
from appliance_training.datasets.model import DataSet, Sample
from appliance_training.progress import Progress, silent

SHARES = (0.45, 0.25, 0.3)  # Of the people: to learn from, to choose settings on, and to test on.
DETECTOR_ERROR = 0.04  # About how far a found eye strays, as a share of the distance between the eyes.


@dataclass(frozen=True)
class Crops:
    """A data set's faces, cut out and aligned in each spectrum."""

    source: Path
    spectra: tuple[Spectrum, ...]
    samples: tuple[Sample, ...]
    pixels: Pixels  # Samples by spectra by 64 by 48.
    simulated: bool
    left_out: LeftOut = field(default_factory=LeftOut)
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


def learners_and_unseen(source: Path, names: NDArray[np.str_], seed: int) -> tuple[NDArray[np.str_], NDArray[np.str_]]:
    """The fusions' split with its first two groups joined, so that every method leaves the same people unseen."""
    *learners, unseen = deal_people(source, names, SHARES, (1, 1, 1) if len(set(names)) < 6 else (2, 2, 2), seed)
    return np.concatenate(learners), unseen


def load_crops(
    dataset: DataSet,
    spectra: Sequence[Spectrum],
    finder: FaceFinder | None = None,
    progress: Progress = silent,
    jitter: np.random.Generator | None = None,
) -> Crops:
    """Crop the samples that have all these spectra. Without fixed eyes, `finder` or `builtin` finds the faces.

    No detector works on thermal pictures: they take the eyes of the spectrum before them in `spectra`.

    With `jitter`, fixed eyes are moved about as a detector would misplace them, and alike in each spectrum.
    """
    samples = dataset.having(*spectra)
    if not finder and not dataset.eyes:
        finder = Networks.load(Bundle.open(builtin_path())).finder
    kept, pixels, left_out = [], [], LeftOut()
    for index, seen in each_seen(samples, dataset.eyes, finder, spectra, left_out, progress):
        kept.append(samples[index])
        error = jitter.normal(0, DETECTOR_ERROR, (2, 2)) if jitter and not finder else 0
        eyes = [(view.image, view.landmarks[:2]) for view in seen.views.values()]
        pixels.append([eyes_crop(image, at + error * np.linalg.norm(at[1] - at[0])) for image, at in eyes])
    if not kept:
        raise left_out.nothing_left(dataset.source)
    incomplete = len(dataset.samples) - len(samples)
    return Crops(dataset.source, tuple(spectra), tuple(kept), np.array(pixels), dataset.simulated, left_out, incomplete)
