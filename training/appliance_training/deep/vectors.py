"""A data set as the deep network sees it, through the door's own detector and alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats
from appliance.domain.kinds import Spectrum
from appliance.recognition.generic_faces import MOST_AT_THE_DOOR
from appliance.recognition.networks import Networks
from appliance_training.datasets.faces import LeftOut, each_seen
from appliance_training.datasets.fingerprints import fingerprint
from appliance_training.datasets.model import FRONTAL, DataSet, Sample
from appliance_training.progress import Progress, silent

EXPERT = "sface"
LATERAL, NIR = "lateral", "nir"


@dataclass(frozen=True)
class Faces:
    """One row for each picture."""

    samples: NDArray[np.object_]
    people: NDArray[np.str_]
    lights: NDArray[np.str_]  # Frontal, lateral or nir.
    probes: Floats  # As at the door: the unit vector, and then the activations.
    enrolled: Floats  # The same, as at enrolment.
    partners: Floats  # Of the same moment's NIR picture, or NaN.

    def where(self, rows: NDArray[Any]) -> "Faces":
        return Faces(*(column[rows] for column in vars(self).values()))

    def among(self, people: NDArray[np.str_]) -> "Faces":
        return self.where(np.isin(self.people, people))

    def means(self, light: str) -> Floats:
        """For each row, its person's mean in this light, or NaN where they have none."""
        means = np.full_like(self.probes, np.nan)
        for person in np.unique(self.people[self.lights == light]):
            own = self.people == person
            means[own] = self.enrolled[own & (self.lights == light)].mean(axis=0)
        return means


def describe(
    dataset: DataSet, spectra: Sequence[Spectrum], networks: Networks, left_out: LeftOut, progress: Progress = silent
) -> Faces:
    """A picture that serves several samples, as a stand-in's NIR does, gets one row."""
    pictures: dict[int, Sample] = {}
    partner_of: dict[int, int | None] = {}
    for sample in dataset.samples:
        marks = {spectrum: fingerprint(sample.paths[spectrum]) for spectrum in spectra if spectrum in sample.paths}
        for spectrum, mark in marks.items():
            alone = Sample(sample.person, sample.session, sample.condition, {spectrum: sample.paths[spectrum]})
            pictures.setdefault(mark, alone)
            partner_of.setdefault(mark, marks.get("nir"))
    rows = {}
    marks_in_order = list(pictures)
    for index, seen in each_seen(list(pictures.values()), dataset.eyes, networks.finder, spectra, left_out, progress):
        sample = pictures[marks_in_order[index]]
        ((spectrum, view),) = seen.views.items()
        light = NIR if spectrum == "nir" else LATERAL if sample.condition.lateral else FRONTAL
        probe = networks.experts.outputs({"visible": view}, most_generic=MOST_AT_THE_DOOR).get(EXPERT)
        if probe is None:
            left_out.faceless.append(sample)
            continue
        # In hard light the door looks at the mirror image anyway, as enrolment does.
        shot = probe if light == LATERAL else networks.experts.outputs({"visible": view}, enrolling=True)[EXPERT]
        rows[marks_in_order[index]] = sample, sample.person, light, np.concatenate(probe), np.concatenate(shot)
    if not rows:
        raise left_out.nothing_left(dataset.source)
    samples, people, lights, probes, enrolled = map(np.array, zip(*rows.values(), strict=True))
    shots: dict[int | None, Floats] = dict(zip(rows, enrolled, strict=True))
    partners = [shots.get(partner_of[mark], np.full_like(enrolled[0], np.nan)) for mark in rows]
    return Faces(samples, people, lights, probes, enrolled, np.array(partners))
