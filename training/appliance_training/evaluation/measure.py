"""A bundle's error rates on a data set or a list of pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats
from appliance.config.faces import RecognitionConfig
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import SPECTRA
from appliance.recognition.experts import Views
from appliance.recognition.manifest import Design, Matcher
from appliance.recognition.networks import Networks
from appliance.recognition.notes import notes_of
from appliance.recognition.scoring import claim_threshold, face_alone_rate, face_alone_threshold
from appliance_training import metrics
from appliance_training.datasets.faces import LeftOut, each_seen, finder_for
from appliance_training.datasets.fingerprints import fingerprints
from appliance_training.datasets.model import DataSet, Sample
from appliance_training.evaluation.pairs import Pairs, fold_accuracy
from appliance_training.export.thresholds import USUAL_SITE
from appliance_training.export.training import setting_of
from appliance_training.progress import Progress, silent
from appliance_training.trials import Claims, Described, claims

RESAMPLES = 200
MOST_RESAMPLED = 20_000  # Of the false claims, for the interval of the equal error rate.
SHOWN = 6


@dataclass(frozen=True)
class Estimate:
    """A measured rate with its interval."""

    value: float
    interval: metrics.Interval | None  # None where no error was seen, so that resampling says nothing.


@dataclass(frozen=True)
class Operating:
    """A threshold, the false accept rate that it is meant to hold, and the rates that were measured at it."""

    name: str
    threshold: float
    allowed: float
    far: Estimate
    frr: Estimate

    @property
    def too_loose(self) -> bool:
        return self.far.value > self.allowed


@dataclass(frozen=True)
class Part:
    """The claims made in one light, or with or without glasses."""

    name: str
    pictures: int
    equal_error: float | None  # None without both true and false claims.
    points: tuple[Operating, ...]


@dataclass(frozen=True)
class System:
    """A matcher of the bundle, or one expert on its own."""

    name: str
    claims: Claims
    scores: Floats
    equal_error: Estimate
    points: tuple[Operating, ...]
    parts: tuple[Part, ...]
    accuracy: float | None  # Over ten folds of a list of pairs.

    @property
    def genuine(self) -> Floats:
        return self.scores[self.claims.genuine]

    @property
    def impostor(self) -> Floats:
        return self.scores[~self.claims.genuine]


@dataclass(frozen=True)
class Evaluation:
    """All that was measured of a bundle on one data set."""

    bundle: str
    networks: Networks
    dataset: DataSet
    described: tuple[Sample, ...]  # The samples that showed a face.
    left_out: LeftOut
    trained_on: int  # People who are left out because a bundle has seen them.
    systems: tuple[System, ...]
    shown: tuple[Views, ...]

    @property
    def people(self) -> int:
        return len({sample.person for sample in self.described})

    @property
    def samples(self) -> int:
        """Those in which a face was sought."""
        return len(self.described) + len(self.left_out.faceless)


def evaluate(
    bundles: Sequence[Networks],
    given: DataSet | Pairs,
    risks: RecognitionConfig,
    seed: int,
    progress: Progress = silent,
) -> list[Evaluation]:
    """All on the same people: those whom none of the bundles was trained on."""
    dataset = given.dataset if isinstance(given, Pairs) else given
    known = {person for networks in bundles for person in _trained_on(networks, dataset)}
    rows = [row for row, sample in enumerate(dataset.samples) if sample.person not in known]
    names = [networks.bundle.design.name for networks in bundles]
    evaluations = []
    for place, networks in enumerate(bundles):
        described: dict[int, Described] = {}
        shown: dict[str, Views] = {}
        left_out, finder = LeftOut(), finder_for(dataset, networks)
        for index, seen in each_seen(
            [dataset.samples[row] for row in rows], dataset.eyes, finder, SPECTRA, left_out, progress
        ):
            sample = dataset.samples[rows[index]]
            described[rows[index]] = Described.of(sample.person, setting_of(sample), seen.views, networks.experts)
            if len(shown) < SHOWN and sample.person not in shown and index % 7 in (0, 3):
                shown[sample.person] = seen.views
        samples = tuple(dataset.samples[row] for row in described)
        systems, design = [], networks.bundle.design
        for name, against, matcher in _systems(design):
            made = (
                _paired(given, described, against)
                if isinstance(given, Pairs)
                else claims([*described.values()], against)
            )
            if made:
                scores = made.scores(matcher) if matcher else next(iter(made.cosines.values()))
                meter = _Rates(made, scores, _thresholds(matcher, design, risks), seed)
                accuracy = fold_accuracy(scores, made.genuine) if isinstance(given, Pairs) else None
                parts = tuple(meter.parts(samples))
                systems.append(System(name, made, scores, meter.equal_error(), meter.points(), parts, accuracy))
        if not systems:
            raise ApplianceError(
                f"{dataset.source}: nothing to compare with {design.name}: {len(known)} people were trained on, "
                f"{len(left_out.faceless)} pictures show no single face and {len(left_out.damaged)} are damaged; "
                "collect several pictures each of several other people, in the bundle's spectra"
            )
        label = design.name + f" ({place + 1})" * (names.count(design.name) > 1)
        evaluations.append(
            Evaluation(label, networks, dataset, samples, left_out, len(known), tuple(systems), tuple(shown.values()))
        )
    return evaluations


def _trained_on(networks: Networks, dataset: DataSet) -> set[str]:
    prints = [notes.trained_on for notes in notes_of(networks.bundle).values()]
    if not prints:
        return set()
    seen = np.isin(fingerprints(dataset.samples), np.concatenate(prints))
    return {sample.person for sample, known in zip(dataset.samples, seen, strict=True) if known}


def _systems(design: Design) -> Iterator[tuple[str, dict[str, str], Matcher | None]]:
    against = {expert.name: expert.stand_in or expert.name for expert in design.experts}
    for matcher in design.matchers:
        yield " + ".join(matcher.experts), {name: against[name] for name in matcher.experts}, matcher
    for name in against:
        if all(matcher.experts != (name,) for matcher in design.matchers):
            yield name, {name: against[name]}, None


def _paired(pairs: Pairs, described: dict[int, Described], against: dict[str, str]) -> Claims | None:
    usable = {row for row, each in described.items() if {*against, *against.values()} <= each.probe.keys()}
    rows = [(first, second) for first, second in pairs.rows if {first, second} <= usable]
    both = [(described[first], described[second]) for first, second in rows]
    if len({first.person == second.person for first, second in both}) < 2:
        return None
    people = np.unique([[each.person for each in pair] for pair in both], return_inverse=True)[1].reshape(-1, 2)
    cosines = {
        name: np.array([first.enrolled[other] @ second.probe[name] for first, second in both])
        for name, other in against.items()
    }
    shot, probe = np.searchsorted(list(described), rows).T
    return Claims(cosines, people[:, 1], people[:, 0], np.ones(len(both), bool), probe, shot)


def _thresholds(matcher: Matcher | None, design: Design, risks: RecognitionConfig) -> dict[str, tuple[float, float]]:
    """For each use that the matcher offers: its threshold, and the rate at which strangers may pass it."""
    if matcher is None:
        return {}
    with_card = claim_threshold(matcher, risks.claim_risk, design.is_infrared(matcher))
    alone = face_alone_threshold(matcher, risks.risk, USUAL_SITE)
    uses = {
        "with a card or PIN": (with_card, risks.claim_risk or matcher.claim_rate),
        f"face alone, {USUAL_SITE} enrolled": (alone, face_alone_rate(risks.risk, USUAL_SITE)),
    }
    return {use: (threshold, rate) for use, (threshold, rate) in uses.items() if threshold is not None}


@dataclass(frozen=True)
class _Rates:
    made: Claims
    scores: Floats
    thresholds: dict[str, tuple[float, float]]
    seed: int

    def equal_error(self) -> Estimate:
        made, scores = self.made, self.scores
        own, others = np.flatnonzero(made.genuine), np.flatnonzero(~made.genuine)
        value = metrics.equal_error(scores[own], scores[others])
        if not value:
            return Estimate(0.0, None)
        others = np.random.default_rng(self.seed).permutation(others)[:MOST_RESAMPLED]
        people = made.owner[own], np.column_stack([made.claimant[others], made.owner[others]])
        spread = metrics.interval(
            metrics.equal_error, scores[own], scores[others], *people, resamples=RESAMPLES, seed=self.seed
        )
        return Estimate(value, spread)

    def points(self, among: NDArray[np.bool_] | bool = True) -> tuple[Operating, ...]:
        own, others = self.made.genuine & among, ~self.made.genuine & among
        return tuple(
            Operating(
                use, least, allowed, self._rate(self.scores >= least, others), self._rate(self.scores < least, own)
            )
            for use, (least, allowed) in self.thresholds.items()
        )

    def parts(self, samples: Sequence[Sample]) -> Iterator[Part]:
        """By the light of the picture that claims, and then by its glasses, wherever the data set has several."""
        for labels in (
            np.array([f"{sample.condition.light} light" for sample in samples]),
            np.array(["glasses" if sample.condition.glasses else "no glasses" for sample in samples]),
        ):
            names = np.unique(labels[np.unique(self.made.probe)])
            for name in names if len(names) > 1 else ():
                among = (labels == name)[self.made.probe]
                own, others = (self.scores[among & part] for part in (self.made.genuine, ~self.made.genuine))
                error = metrics.equal_error(own, others) if len(own) and len(others) else None
                yield Part(str(name), len(np.unique(self.made.probe[among])), error, self.points(among))

    def _rate(self, wrong: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate:
        if not wrong[among].any():
            return Estimate(0.0, None)
        spread = metrics.share_interval(wrong[among], self.made.claimant[among], self.made.owner[among], self.seed)
        return Estimate(float(wrong[among].mean()), spread)
