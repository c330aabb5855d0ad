"""Enrolling people from some of their pictures, and claiming to be each of them with all the others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats, Vectors
from appliance.recognition.experts import Experts, Views
from appliance.recognition.manifest import Matcher
from appliance.recognition.scoring import fuse, template

ENROLLED_SHOTS = 3
MOST_TEMPLATES = 4  # For each person: one from each of their first settings.
MOST_CLAIMS = 20_000_000


@dataclass(frozen=True)
class Described:
    """One picture's vectors, as a probe and as an enrolment shot."""

    person: str
    setting: str  # Pictures of one setting share their session, light and glasses.
    probe: Vectors
    enrolled: Vectors

    @classmethod
    def of(cls, person: str, setting: str, views: Views, experts: Experts) -> "Described":
        return cls(person, setting, experts.describe(views), experts.describe(views, enrolling=True))


@dataclass(frozen=True)
class Claims:
    """The scores of an evaluation. One entry for each comparison of a picture with a template."""

    cosines: dict[str, Floats]  # By expert.
    claimant: NDArray[Any]  # People, as numbers.
    owner: NDArray[Any]
    same_setting: NDArray[np.bool_]
    # Places among the pictures that were given: of the one that claims, and of the template's first shot.
    probe: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    shot: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))

    @property
    def genuine(self) -> NDArray[np.bool_]:
        return np.asarray(self.claimant == self.owner)

    @property
    def people(self) -> int:
        return len(np.unique(self.owner))

    def scores(self, matcher: Matcher) -> Floats:
        return fuse([self.cosines[name] for name in matcher.experts], matcher.rule, matcher.weights, matcher.bias)


def claims(samples: Sequence[Described], against: dict[str, str]) -> Claims | None:
    """`against` names, for each expert, the expert whose template it is compared with.

    None unless there are both true and false claims.
    """
    places = np.flatnonzero([{*against, *against.values()} <= each.probe.keys() for each in samples])
    usable = [samples[place] for place in places.tolist()]
    if not usable:
        return None
    person = np.unique([each.person for each in usable], return_inverse=True)[1]
    setting = np.unique([each.setting for each in usable], return_inverse=True)[1]
    groups = _enrolments(person, setting)
    groups = groups[:: -(-len(groups) * len(usable) // MOST_CLAIMS)]
    templates = [template([usable[row].enrolled for row in group]) for group in groups]
    apart = np.ones((len(usable), len(groups)), bool)
    for column, group in enumerate(groups):
        apart[group, column] = False
    rows, columns = np.nonzero(apart)
    firsts = np.array([group[0] for group in groups])[columns]
    cosines = {
        name: (np.array([each.probe[name] for each in usable]) @ np.array([each[other] for each in templates]).T)[apart]
        for name, other in against.items()
    }
    made = Claims(cosines, person[rows], person[firsts], setting[rows] == setting[firsts], places[rows], places[firsts])
    return made if made.genuine.any() and not made.genuine.all() else None


def _enrolments(person: NDArray[Any], setting: NDArray[Any]) -> list[list[int]]:
    """The rows of each template. Someone with two or three pictures keeps one back to claim with."""
    rows: defaultdict[int, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (who, where) in enumerate(zip(person, setting, strict=True)):
        rows[who][where].append(row)
    groups = []
    for settings in rows.values():
        shots = max(min(ENROLLED_SHOTS, sum(map(len, settings.values())) - 1), 1)
        groups += [own[:shots] for own in list(settings.values())[:MOST_TEMPLATES]]
    return groups
