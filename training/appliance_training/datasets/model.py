"""The one model that every layout of a data set is read into. It holds paths, and no pixels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum

# x and y of the eye on the picture's left, then of the other, as shares of the width and height.
Eyes: TypeAlias = tuple[float, float, float, float]

FRONTAL = "frontal"


@dataclass(frozen=True)
class Condition:
    """The light and the glasses with which a sample was taken."""

    light: str = FRONTAL  # Any other name counts as lateral light.
    glasses: bool = False

    @property
    def lateral(self) -> bool:
        return self.light != FRONTAL


@dataclass(frozen=True)
class Sample:
    """One moment, seen in one spectrum or more."""

    person: str
    session: str
    condition: Condition
    paths: Mapping[Spectrum, Path]

    @property
    def path(self) -> Path:
        """The file that it is named by."""
        return next(iter(self.paths.values()))


@dataclass(frozen=True)
class DataSet:
    """The samples of some people, and where they were read from."""

    source: Path
    samples: tuple[Sample, ...]
    eyes: Eyes | None = None  # Where the pictures are already aligned.
    simulated: bool = False  # Whether the infrared side is a stand-in.

    @property
    def title(self) -> str:
        """How bundles and reports name it."""
        return self.source.absolute().name + " (simulated)" * self.simulated

    def having(self, *spectra: Spectrum) -> tuple[Sample, ...]:
        """The samples with a picture in each of these spectra."""
        found = tuple(sample for sample in self.samples if set(spectra) <= sample.paths.keys())
        if not found:
            present = {spectrum for sample in self.samples for spectrum in sample.paths}
            absent = " or ".join(spectrum for spectrum in spectra if spectrum not in present)
            cause = f"has no {absent} pictures" if absent else "has no pictures that pair up by name or row"
            raise ApplianceError(
                f"{self.source}: {cause}: collect {' and '.join(spectra)} pictures of the same moments"
            )
        return found
