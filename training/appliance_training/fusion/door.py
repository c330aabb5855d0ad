"""One mask for a door: searched over all conditions, chosen on other people, and measured on others again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError
from appliance_training import metrics
from appliance_training.datasets.crops import Crops
from appliance_training.eigenfaces import Eigenfaces
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.matching import Distance, Matcher, Protocol, Rows, Trial, training_rows
from appliance_training.fusion.method import COMPONENTS, Fusion, Variant
from appliance_training.fusion.runner import Job, Runner

VARIANTS = (Variant(), Variant(weights=True), Variant(limits=True), Variant(margin=True), Variant(True, True, True))
SHARES = (0.45, 0.25, 0.3)  # Of the people: to search on, to choose on, and to test on.
MOST_PICTURES = 1000  # In one group of people. Fitness costs the square of it.


@dataclass(frozen=True)
class Measure:
    """How well a method would serve a door. Shares, when people enrol in one condition and arrive in any other."""

    rank1: float
    equal_error: float  # Of claims to be each enrolled person, scored by that person's nearest picture.
    margin: float


@dataclass(frozen=True)
class DoorMask:
    """The fusion that was chosen for a door, and how it did."""

    method: Fusion  # The variant that did best on the validation people.
    validation: dict[Variant, Measure]
    test: Measure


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

    def jobs(self, kind: type[Fusion], distance: Distance, settings: Settings) -> list[Job]:
        return [Job(kind(settings, variant, distance, seed=self.seed), self.search) for variant in VARIANTS]

    def choose(self, fitted: Sequence[Fusion]) -> DoorMask:
        """The most accurate on the validation people, then the widest margin. Only it meets the test people."""
        features = {one.variant: one.transform(self.crops.pixels) for one in fitted}
        tried = {one.variant: measure(features[one.variant], self.validation, one.distance) for one in fitted}
        best = max(fitted, key=lambda one: (tried[one.variant].rank1, tried[one.variant].margin))
        return DoorMask(best, tried, measure(features[best.variant], self.test, best.distance))

    def best(self, kind: type[Fusion], distance: Distance, settings: Settings, runner: Runner) -> DoorMask:
        return self.choose(list(runner.fit(self.crops.pixels, self.jobs(kind, distance, settings))))

    def alone(self, side: int, distance: Distance) -> Measure:
        """One spectrum's eigenfaces on the test people."""
        pictures = self.crops.pixels[:, side]
        space = Eigenfaces(COMPONENTS).fit(pictures[self.search.training])
        return measure(space.transform(pictures), self.test, distance)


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
    turn = np.argsort(np.argsort(crops.people[rows], kind="stable")) % 2
    for groups in (
        np.array([2 * sample.condition.glasses + sample.condition.lateral for sample in samples]),
        np.array([sample.session for sample in samples]),
        turn,
    ):
        if trials := tuple(_trials(crops, [rows[groups == group] for group in np.unique(groups)], rows)):
            return Protocol(crops.people, training_rows(rows, random), trials)
    raise ApplianceError(f"{crops.source}: too few pictures: collect several pairs each of several people")


def _trials(crops: Crops, galleries: list[Rows], rows: Rows) -> Iterator[Trial]:
    for gallery in galleries:
        if trial := enrolled_trial(crops, gallery, np.setdiff1d(rows, gallery)):
            yield trial


def enrolled_trial(crops: Crops, gallery: Rows, probes: Rows) -> Trial | None:
    """Without the probes of people who are not in the gallery. None if that leaves nothing to decide."""
    people = crops.people
    probes = probes[np.isin(people[probes], people[gallery])]
    return Trial(gallery, probes) if probes.size and len(set(people[gallery])) > 1 else None
