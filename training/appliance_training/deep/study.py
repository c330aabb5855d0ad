"""Choosing a residual synthesis by its errors at the door's threshold, on people whom it has not seen."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from appliance.arrays import Floats
from appliance_training.datasets.model import FRONTAL
from appliance_training.deep.claims import LightClaims
from appliance_training.deep.residual import ResidualSynthesis
from appliance_training.deep.vectors import NIR, Faces
from appliance_training.progress import Progress, silent

SHRINKAGES = (2.0, 6.0, 20.0)
FACTORS = (16, 32, 128)
SHARES = (0.6, 0.9)  # Of the fused score. The plain one has the rest.
# For cameras that the data set knows nothing of. Mappings learnt on Yale B lift LFW's strangers by under 1%.
LEAST_RAISE = 1.015
FOLDS = 5
MOST_TO_CHOOSE_ON = 100  # People. Scoring costs the square of it.
NEAR_MISS = 0.03  # Misses are few, so settings are told apart by the scores this near to the threshold too.


@dataclass(frozen=True)
class Misses:
    """How many of the owners' pictures fell below the door's threshold, without a method and with it."""

    pictures: int
    people: int
    before: int
    after: int


@dataclass(frozen=True)
class Outcome:
    """The chosen mapping, and what it does to the door."""

    mapping: ResidualSynthesis
    share: float
    raised: float  # The factor on the base's thresholds. Never below 1.
    unseen: Misses  # Of the people who had no part in learning or choosing.
    everyone: Misses  # Each judged by a mapping that was learnt without them.
    helps: bool  # Whether there are fewer misses, or as many and fewer near misses.


def learnable(faces: Faces, across: bool) -> tuple[Faces, Floats]:
    """The pictures that have a target, and their targets.

    That is the same moment's NIR picture, or else the person's NIR pictures, or else their frontally lit ones. With
    `across` it is the other way round: a NIR picture's target is the person in frontal visible light.
    """
    targets = faces.means(FRONTAL)
    for better in () if across else (faces.means(NIR), faces.partners):
        targets = np.where(np.isnan(better), targets, better)
    rows = ((faces.lights == NIR) == across) & ~np.isnan(targets[:, 0])
    return faces.where(rows), targets[rows]


@dataclass(frozen=True)
class Study:
    """Learns from some people, and measures on all. `across` maps NIR to visible, in place of any light to one."""

    faces: Faces
    learners: NDArray[np.str_]
    threshold: float
    across: bool = False

    def run(self, strangers: Faces | None = None, progress: Progress = silent) -> Outcome:
        folds = [self.learners[first::FOLDS] for first in range(min(FOLDS, len(self.learners)))]
        fits = {each: [self._fit(each, np.setdiff1d(self.learners, fold)) for fold in folds] for each in SHRINKAGES}
        choosing = LightClaims(self.faces.among(self.learners[:MOST_TO_CHOOSE_ON]), self.across)
        grid, losses = list(product(SHRINKAGES, FACTORS)), {}
        for done, (shrinkage, factors) in enumerate(grid, 1):
            cosines = _held_out(choosing, folds, [fit.with_factors(factors) for fit in fits[shrinkage]])
            for share in (1.0,) if self.across else SHARES:
                scores = share * cosines + (1 - share) * choosing.plain
                threshold = self.threshold * max(LEAST_RAISE, choosing.raise_needed(scores))
                losses[shrinkage, factors, share] = _near_misses(scores[choosing.owners], threshold)
            progress("Choosing settings", done, len(grid))
        shrinkage, factors, share = min(losses, key=losses.__getitem__)
        mappings = [*fits[shrinkage], self._fit(shrinkage, self.learners)]
        return self._measured([each.with_factors(factors) for each in mappings], folds, share, strangers)

    def _fit(self, shrinkage: float, people: NDArray[np.str_]) -> ResidualSynthesis:
        faces, targets = learnable(self.faces.among(people), self.across)
        return ResidualSynthesis(shrinkage).fit(faces.probes, targets)

    def _measured(
        self, mappings: list[ResidualSynthesis], folds: list[NDArray[np.str_]], share: float, strangers: Faces | None
    ) -> Outcome:
        """There is a mapping for each fold, and then the one that all the learners have taught."""
        claims, unseen = LightClaims(self.faces, self.across), np.setdiff1d(self.faces.people, self.learners)
        scores = share * _held_out(claims, [*folds, unseen], mappings) + (1 - share) * claims.plain
        raised = max(LEAST_RAISE, claims.raise_needed(scores))
        if strangers is not None:
            others = LightClaims(strangers)
            fused = share * others.cosines(mappings[-1].transform) + (1 - share) * others.plain
            raised = max(raised, others.raise_needed(fused))

        def misses(people: NDArray[np.str_]) -> Misses:
            own = claims.owners & np.isin(self.faces.people, people)[:, None]
            before, after = claims.plain[own] < self.threshold, scores[own] < self.threshold * raised
            return Misses(len(before), int(own.any(axis=0).sum()), int(before.sum()), int(after.sum()))

        everyone = misses(self.faces.people)
        before = everyone.before, _near_misses(claims.plain[claims.owners], self.threshold)
        after = everyone.after, _near_misses(scores[claims.owners], self.threshold * raised)
        return Outcome(mappings[-1], share, raised, misses(unseen), everyone, everyone.before > 0 and after < before)


def _near_misses(scores: Floats, threshold: float) -> float:
    """A count of misses in which a score near the threshold counts as part of one."""
    return float(expit((threshold - scores) / NEAR_MISS).sum())


def _held_out(claims: LightClaims, folds: list[NDArray[np.str_]], mappings: list[ResidualSynthesis]) -> Floats:
    """Each fold's pictures, scored under its own mapping."""
    cosines = np.zeros_like(claims.plain)
    for fold, mapping in zip(folds, mappings, strict=True):
        rows = np.isin(claims.faces.people, fold)
        cosines[rows] = claims.cosines(mapping.transform, rows)
    return cosines
