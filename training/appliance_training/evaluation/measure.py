"""A bundle's error rates on a data set or a list of pairs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from appliance.arrays import Floats
from appliance.config.faces import DEFAULT_RISK
from appliance.domain.errors import ApplianceError
from appliance.recognition.experts import Views
from appliance.recognition.manifest import Design, Matcher
from appliance.recognition.networks import Networks
from appliance.recognition.scoring import claim_threshold, face_alone_threshold
from appliance_training import metrics
from appliance_training.datasets.faces import see
from appliance_training.datasets.model import DataSet, Sample
from appliance_training.evaluation.pairs import Pairs, fold_accuracy
from appliance_training.export.notes import fingerprints, notes_of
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
    """A threshold, and the false accept and false reject rates at it."""

    name: str
    threshold: float
    far: Estimate
    frr: Estimate


@dataclass(frozen=True)
class System:
    """A matcher of the bundle, or one expert on its own."""

    name: str
    genuine: Floats
    impostor: Floats
    equal_error: Estimate
    points: tuple[Operating, ...]
    accuracy: float | None  # Over ten folds of a list of pairs.


@dataclass(frozen=True)
class Evaluation:
    """All that was measured of a bundle on one data set."""

    dataset: DataSet
    people: int
    samples: int
    unacquired: tuple[Sample, ...]
    trained_on: int  # People who are left out because the bundle has seen them.
    systems: tuple[System, ...]
    shown: tuple[Views, ...]


def evaluate(networks: Networks, given: DataSet | Pairs, progress: Progress = silent) -> Evaluation:
    dataset = given.dataset if isinstance(given, Pairs) else given
    known = _trained_on(networks, dataset)
    described: dict[int, Described] = {}
    shown: dict[str, Views] = {}
    unacquired = []
    for row, sample in enumerate(dataset.samples):
        if sample.person in known:
            continue
        if seen := see(sample, dataset.eyes, networks.finder):
            described[row] = Described.of(sample.person, setting_of(sample), seen.views, networks.experts)
            if len(shown) < SHOWN and (sample.person not in shown and row % 7 in (0, 3)):
                shown[sample.person] = seen.views
        else:
            unacquired.append(sample)
        progress("Describing faces", row + 1, len(dataset.samples))
    systems, design = [], networks.bundle.design
    for name, against, matcher in _systems(design):
        made = (
            _paired(given, described, against) if isinstance(given, Pairs) else claims([*described.values()], against)
        )
        if made:
            systems.append(_measured(name, made, matcher, design, isinstance(given, Pairs)))
    if not systems:
        raise ApplianceError(
            f"{dataset.source}: nothing to compare: {len(known)} people were trained on and {len(unacquired)} pictures "
            "show no single face; collect several pictures each of several other people, in the bundle's spectra"
        )
    people, tried = len({each.person for each in described.values()}), len(described) + len(unacquired)
    return Evaluation(dataset, people, tried, tuple(unacquired), len(known), tuple(systems), tuple(shown.values()))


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
    both = [(described[first], described[second]) for first, second in pairs.rows if {first, second} <= usable]
    if len({first.person == second.person for first, second in both}) < 2:
        return None
    people = np.unique([[each.person for each in pair] for pair in both], return_inverse=True)[1].reshape(-1, 2)
    cosines = {
        name: np.array([first.enrolled[other] @ second.probe[name] for first, second in both])
        for name, other in against.items()
    }
    return Claims(cosines, people[:, 1], people[:, 0], np.ones(len(both), bool))


def _measured(name: str, made: Claims, matcher: Matcher | None, design: Design, paired: bool) -> System:
    scores = made.scores(matcher) if matcher else next(iter(made.cosines.values()))
    thresholds = {}
    if matcher:
        thresholds["with a card or PIN"] = claim_threshold(matcher, None, design.is_infrared(matcher))
        thresholds["face alone, 100 enrolled"] = face_alone_threshold(matcher, DEFAULT_RISK, 100)
    points = tuple(
        Operating(label, threshold, _rate(made, scores >= threshold, False), _rate(made, scores < threshold, True))
        for label, threshold in thresholds.items()
        if threshold is not None
    )
    accuracy = fold_accuracy(scores, made.genuine) if paired else None
    return System(name, scores[made.genuine], scores[~made.genuine], _equal_error(made, scores), points, accuracy)


def _equal_error(made: Claims, scores: Floats) -> Estimate:
    own, others = np.flatnonzero(made.genuine), np.flatnonzero(~made.genuine)
    value = metrics.equal_error(scores[own], scores[others])
    others = np.random.default_rng(0).permutation(others)[:MOST_RESAMPLED]
    rivals = np.column_stack([made.claimant[others], made.owner[others]])
    spread = metrics.interval(
        metrics.equal_error, scores[own], scores[others], made.owner[own], rivals, resamples=RESAMPLES
    )
    return Estimate(value, spread if value else None)


def _rate(made: Claims, wrong: np.typing.NDArray[np.bool_], genuine: bool) -> Estimate:
    among = made.genuine == genuine
    if not wrong[among].any():
        return Estimate(0.0, None)
    return Estimate(
        float(wrong[among].mean()), metrics.share_interval(wrong[among], made.claimant[among], made.owner[among])
    )
