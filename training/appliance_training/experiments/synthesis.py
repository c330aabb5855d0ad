"""The experiment of Taghizadeh et al., under both configurations of the XM2VTS protocol."""

from collections import defaultdict
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError
from appliance_training import metrics
from appliance_training.datasets.crops import Crops
from appliance_training.metrics import Rates
from appliance_training.progress import Progress, silent
from appliance_training.score_fusion import RULES, ScoreSvm, correlations
from appliance_training.synthesis import NirSynthesis, varied

SYSTEMS = ("visible", "synthesised", *RULES, "svm")
SESSIONS = 4
# What a client's two shots in each of the four sessions serve for: 0 enrolment, 1 evaluation, 2 test.
CONFIGURATIONS = {1: ((0, 1), (0, 1), (0, 1), (2, 2)), 2: ((0, 0), (0, 0), (1, 1), (2, 2))}
ROLE_SHARES = (200, 25, 70)  # Clients, evaluation impostors and test impostors in XM2VTS.
LEAST_IN_ROLE = (2, 1, 1)
LEAST_TO_LEARN = 4


@dataclass(frozen=True)
class Outcome:
    """One system's error rates on the evaluation set and on the test set."""

    evaluation: Rates
    test: Rates  # At the evaluation set's equal-error threshold.


@dataclass(frozen=True)
class Claims:
    """Scores, with a column for visible and one for synthesised."""

    genuine: Floats
    impostor: Floats


@dataclass(frozen=True)
class SynthesisResult:
    """The results of the synthesis paper's experiment."""

    outcomes: dict[tuple[int, str], list[Outcome]]  # By configuration and system, for each split.
    mapping: NirSynthesis  # That of the last split.
    learners: int  # People who taught the mapping.
    roles: tuple[int, ...]  # Clients, evaluation impostors and test impostors.

    @property
    def splits(self) -> int:
        return len(self.outcomes[1, "visible"])

    def mean(self, configuration: int, system: str) -> Outcome:
        means = np.mean([astuple(one) for one in self.outcomes[configuration, system]], axis=0)
        return Outcome(*(Rates(*part) for part in means.tolist()))

    def hter(self, system: str) -> float:
        """On the test sets, over all splits and both configurations."""
        return float(np.mean([self.mean(number, system).test.hter for number in CONFIGURATIONS]))


def reproduce_synthesis(
    pairs: Crops, splits: int, tested: Crops | None = None, progress: Progress = silent, seed: int = 0
) -> SynthesisResult:
    """Learn on half of the people and test on the rest or, as the paper does, on a second data set."""
    if tested and (seen := _in_both(pairs, tested)):
        raise ApplianceError(f"{tested.source}: {seen} also teaches the mapping: test on other people")
    outcomes = defaultdict(list)
    for split in range(splits):
        if tested is None:
            halves = pairs.split_people((1, 1), (LEAST_TO_LEARN, sum(LEAST_IN_ROLE)), seed + split)
            learning, unseen = (pairs.among(half) for half in halves)
        else:
            learning, unseen = pairs.among(pairs.split_people((1,), (LEAST_TO_LEARN,), 0)[0]), tested
        if tested is None or split == 0:
            mapping = NirSynthesis().fit(varied(learning.of("visible")), varied(learning.of("nir")))
        roles = unseen.split_people(ROLE_SHARES, LEAST_IN_ROLE, seed + split)
        features = [space.transform(unseen.of("visible")) for space in (mapping.source_, mapping)]
        for number in CONFIGURATIONS:
            evaluation, test = claims(unseen, features, roles, number)
            for system, outcome in zip(SYSTEMS, _judge(evaluation, test), strict=True):
                outcomes[number, system].append(outcome)
        progress("Learning and testing", split + 1, splits)
    return SynthesisResult(dict(outcomes), mapping, len(set(learning.people)), tuple(map(len, roles)))


def _in_both(pairs: Crops, tested: Crops) -> str | None:
    """Someone whose very picture is in both sets. Names cannot tell, since sets number their people alike."""
    known = {crop.tobytes() for crop in pairs.of("visible")}
    pictures = zip(tested.samples, tested.of("visible"), strict=True)
    return next((sample.person for sample, crop in pictures if crop.tobytes() in known), None)


def claims(
    crops: Crops, features: list[Floats], roles: list[NDArray[Any]], configuration: int
) -> tuple[Claims, Claims]:
    """Of the evaluation set and the test set. A template is the mean of a client's enrolment features."""
    clients, *impostors = roles
    people, use = crops.people, _uses(crops, clients, configuration)
    enrolled = [(people == client) & (use == 0) for client in clients]
    scores = np.stack(
        [correlations(each, np.array([each[rows].mean(axis=0) for rows in enrolled])) for each in features], axis=2
    )
    own = people[:, None] == clients
    evaluation, test = (
        Claims(scores[own & (use == part)[:, None]], np.concatenate(scores[np.isin(people, strangers)]))
        for part, strangers in enumerate(impostors, 1)
    )
    return evaluation, test


def _uses(crops: Crops, clients: NDArray[Any], configuration: int) -> NDArray[np.intp]:
    """In order of session, a client's pictures are cut into the protocol's four sessions of two shots."""
    use = np.full(len(crops.samples), -1)
    for client in clients:
        rows = np.flatnonzero(crops.people == client)
        sessions = [crops.samples[row].session for row in rows]
        names = sorted(set(sessions), key=lambda name: (len(name), name))
        order = np.array([names.index(session) for session in sessions])
        if len(names) >= SESSIONS:
            quarters = [rows[np.isin(order, part)] for part in np.array_split(range(len(names)), SESSIONS)]
        else:
            quarters = np.array_split(rows[np.argsort(order, kind="stable")], SESSIONS)
        for quarter, shots in zip(quarters, CONFIGURATIONS[configuration], strict=True):
            use[quarter] = np.resize(shots, len(quarter))
        if len(set(use[rows])) < 3:
            raise ApplianceError(
                f"{crops.source}: {client} has {len(rows)} usable pictures: "
                "collect 8 or more of each person, best as two in each of four sessions"
            )
    return use


def _judge(evaluation: Claims, test: Claims) -> list[Outcome]:
    """In the order of SYSTEMS. The SVM and every threshold see the evaluation set alone."""
    svm = ScoreSvm.of(evaluation.genuine, evaluation.impostor)
    outcomes = []
    for rule in (lambda scores: scores[:, 0], lambda scores: scores[:, 1], *RULES.values(), svm.transform):
        known, new = ((rule(part.genuine), rule(part.impostor)) for part in (evaluation, test))
        threshold = metrics.equal_error_threshold(*known)
        outcomes.append(Outcome(metrics.rates(*known, threshold), metrics.rates(*new, threshold)))
    return outcomes
