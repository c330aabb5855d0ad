"""One mask for a door: searched over all conditions, chosen on other people, and measured on others again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from appliance.arrays import Floats, Pixels
from appliance.domain.errors import ApplianceError
from appliance_training import metrics
from appliance_training.datasets.crops import SHARES, Crops
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.matching import (
    Distance,
    Matcher,
    Protocol,
    Rows,
    Trial,
    enrolled_trial,
    training_rows,
    turns,
)
from appliance_training.fusion.method import Fusion, Variant
from appliance_training.fusion.runner import Job, Runner

PAPERS, REGIONS = Variant(), Variant(regions=True)
FUTURE_WORK = (Variant(weights=True), Variant(limits=True), Variant(margin=True), Variant(True, True, True))
MOST_PICTURES = 1000  # In one group of people. Fitness costs the square of it.


@dataclass(frozen=True)
class Measure:
    """How well a method would serve a door. Shares, when people enrol in one condition and arrive in any other."""

    rank1: float
    equal_error: float  # Of claims to be each enrolled person, scored by that person's nearest picture.
    margin: float


@dataclass(frozen=True)
class DoorStudy:
    """Three protocols over the same crops, with no person in two of them."""

    crops: Crops
    search: Protocol
    validation: Protocol
    test: Protocol
    seed: int

    @classmethod
    def of(cls, crops: Crops, seed: int = 0) -> "DoorStudy":
        """People with a single picture cannot be matched, and are left out."""
        people, counts = np.unique(crops.people, return_counts=True)
        if counts.max() < 2:
            raise ApplianceError(f"{crops.source}: one pair for each person: collect several of each")
        groups = crops.among(people[counts > 1]).split_people(SHARES, least=(2, 2, 2), seed=seed)
        search, validation, test = (across_conditions(crops, group.tolist(), seed) for group in groups)
        return cls(crops, search, validation, test, seed)

    def on(self, protocol: Protocol, method: Fusion, pairs: Pixels | None = None) -> Measure:
        """How a fitted method does on one of the three protocols."""
        return measure(method.transform(self.crops.pixels if pairs is None else pairs), protocol, method.distance)

    def best(self, kind: type[Fusion], variants: Sequence[Variant], settings: Settings, runner: Runner) -> Fusion:
        """The most accurate variant on the validation people, then the one with the widest margin."""
        jobs = [Job(kind(settings, variant, "cosine", seed=self.seed), self.search) for variant in variants]
        tried = [(self.on(self.validation, one), one) for one in runner.fit(self.crops.pixels, jobs)]
        return max(tried, key=lambda pair: (pair[0].rank1, pair[0].margin))[1]

    def best_constant(self, kind: type[Fusion]) -> Fusion:
        """Chosen on the search's people and the validation people together."""
        both = replace(self.search, trials=self.search.trials + self.validation.trials)
        return kind(distance="cosine").blend(self.crops.pixels, both)


def measure(features: Floats, protocol: Protocol, distance: Distance) -> Measure:
    margins = Matcher(protocol, distance).margins(features[protocol.matched])
    genuine, impostor = [], []
    for trial in protocol.trials:
        scores = -cdist(features[trial.probes], features[trial.gallery], distance)
        owners = protocol.people[trial.gallery]
        for person in np.unique(owners):
            best, own = scores[:, owners == person].max(axis=1), protocol.people[trial.probes] == person
            genuine.append(best[own])
            impostor.append(best[~own])
    error = metrics.equal_error(np.concatenate(genuine), np.concatenate(impostor))
    return Measure(float(np.mean(margins > 0)), error, float(margins.mean()))


def across_conditions(crops: Crops, people: Sequence[str], seed: int = 0) -> Protocol:
    """Each condition is the gallery in turn, and all the others are its probes.

    Where nobody is seen in two conditions, sessions take their place, or else alternate pictures.
    """
    random = np.random.default_rng(seed)
    rows = np.flatnonzero(np.isin(crops.people, people))
    rows = np.sort(random.permutation(rows)[:MOST_PICTURES])
    samples = [crops.samples[row] for row in rows]
    for groups in (
        np.array([2 * sample.condition.glasses + sample.condition.lateral for sample in samples]),
        np.array([sample.session for sample in samples]),
        turns(crops.people[rows]),
    ):
        if trials := tuple(_trials(crops, [rows[groups == group] for group in np.unique(groups)], rows)):
            return Protocol(crops.people, training_rows(rows, random), trials)
    raise ApplianceError(f"{crops.source}: too few pictures: collect several pairs each of several people")


def _trials(crops: Crops, galleries: list[Rows], rows: Rows) -> Iterator[Trial]:
    for gallery in galleries:
        if trial := enrolled_trial(crops.people, gallery, np.setdiff1d(rows, gallery)):
            yield trial
