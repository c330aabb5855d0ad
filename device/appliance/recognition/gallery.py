"""Everyone's templates, and the best match for a face."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats, Vectors
from appliance.domain.reasons import Reason
from appliance.recognition.generic_faces import is_generic
from appliance.recognition.manifest import Design, Matcher
from appliance.recognition.scoring import (
    claim_threshold,
    face_alone_rate,
    face_alone_threshold,
    fuse,
    likeness,
    score_at,
    score_towards,
)
from appliance.recognition.site_thresholds import MOST_PEOPLE, closest_pairs, site_threshold

# Two frames of one track that are less alike than one pair of strangers in this many show two people.
DIFFERENT_RATE = 1e-2
SAME_RATE = 1e-4  # Two pictures belong together when they are more alike than this share of strangers.
# When two people both pass, the better must lead by this share of the way from a common score to the threshold.
CLEAR_LEAD = 0.1


@dataclass(frozen=True)
class Match:
    """The enrolled person whom a face is most like, and whether that is enough."""

    person: int
    score: float
    threshold: float | None  # None where no score would be enough.
    scores: dict[str, float]
    matcher: Matcher

    @property
    def accepted(self) -> bool:
        return self.threshold is not None and self.score >= self.threshold


class Gallery:
    """A matrix for each expert, with a row for each person."""

    def __init__(self, design: Design, risk: float, claim_risk: float | None = None) -> None:
        self.design = design
        self.risk, self.claim_risk = risk, claim_risk
        self.retired: set[int] = set()  # Those whose templates are left out, since strangers would match them.
        self._pairs: dict[Matcher, Floats] = {}
        self._people: list[int] = []
        self._rows: dict[int, int] = {}
        self._templates: dict[str, Floats] = {}
        self._present: dict[str, NDArray[np.bool_]] = {}

    def __len__(self) -> int:
        return len(self._people)

    def put(self, person: int, template: Vectors) -> None:
        self.remove(person)
        if is_generic(template):
            self.retired.add(person)
            return
        row = self._rows[person] = len(self._people)
        self._changed(row)
        self._people.append(person)
        for expert in self.design.experts:
            vector = template.get(expert.name, template.get(expert.stand_in or ""))
            if vector is not None or expert.name in self._templates:
                self._store(expert.name, row, vector)

    def remove(self, person: int) -> None:
        self.retired.discard(person)
        row = self._rows.pop(person, None)
        if row is None:
            return
        self._changed(row)
        moved, last = self._people.pop(), len(self._people)
        if moved != person:
            self._people[row], self._rows[moved] = moved, row
        for array in (*self._templates.values(), *self._present.values()):
            array[row] = array[last]
            array[last] = 0

    def best(self, vectors: Vectors, claimed: int | None = None, apart_from: int | None = None) -> Match | None:
        """The closest of everyone, or the claimed person alone."""
        match = self._closest(vectors, claimed, apart_from)
        if claimed is not None and match and match.accepted and (rival := self._closest(vectors, None, claimed)):
            # A face that is plainly more like a colleague is not the card's owner, whatever it scores.
            plain = score_towards(rival.matcher.calibration, rival.matcher.claim_rate / len(self))
            if rival.matcher == match.matcher and rival.score > max(match.score, plain):
                return replace(match, threshold=rival.score)
        return match

    def _closest(self, vectors: Vectors, claimed: int | None, apart_from: int | None) -> Match | None:
        """Each person is judged by the first matcher that can."""
        if claimed is not None and claimed not in self._rows:
            return None
        first = 0 if claimed is None else self._rows[claimed]
        rows = slice(first, len(self) if claimed is None else first + 1)
        matchers = self.design.matchers_of(vectors.keys() & self._templates.keys())
        thresholds = [self.threshold(matcher, claimed is not None) for matcher in matchers]
        cosines: dict[str, Floats] = {}
        unjudged = np.ones(rows.stop - first, bool)
        if apart_from in self._rows:
            unjudged[self._rows[apart_from]] = False
        candidates = []
        for matcher, threshold in sorted(zip(matchers, thresholds, strict=True), key=lambda pair: pair[1] is None):
            judged = np.logical_and.reduce([unjudged, *(self._present[name][rows] for name in matcher.experts)])
            if not judged.any():
                continue
            unjudged &= ~judged
            for name in set(matcher.experts) - cosines.keys():
                cosines[name] = self._templates[name][rows] @ vectors[name].astype(np.float32)
            scores = fuse([cosines[name] for name in matcher.experts], matcher.rule, matcher.weights, matcher.bias)
            scores = np.where(judged, scores, -np.inf)
            index = int(scores.argmax())
            row, score, scores[index] = first + index, float(scores[index]), -np.inf
            if threshold is not None and (runner_up := float(scores.max())) >= threshold:
                threshold = runner_up + CLEAR_LEAD * (threshold - matcher.calibration.scores[0])
            each = self._cosines(row, vectors)
            candidates.append(Match(self._people[row], score, threshold, each, matcher))
        return max(candidates, key=_margin, default=None)

    def bar(self, vectors: Vectors, claimed: int | None) -> Reason | None:
        """Why nobody can be accepted on these experts, whatever the scores."""
        matchers = self.design.matchers_of(vectors)
        if not matchers:
            return Reason.NO_EXPERT
        if claimed is not None and self._closest(vectors, claimed, None) is None:
            return Reason.NOT_ENROLLED
        if claimed is None and not any(matcher.face_alone for matcher in matchers):
            return Reason.WEAK_BUNDLE
        unreachable = all(self.threshold(matcher, claimed is not None) is None for matcher in matchers)
        return Reason.BEYOND_CALIBRATION if unreachable else None

    def differ(self, first: Vectors, second: Vectors, rate: float = DIFFERENT_RATE) -> bool:
        """Whether two frames surely show two people. A weak matcher is never sure."""
        for matcher in self.design.matchers_of(first.keys() & second.keys()):
            if matcher.face_alone and (bound := score_at(matcher.calibration, rate)) is not None:
                return likeness(matcher, first, second) < bound
        return False

    def alike(self, first: Vectors, second: Vectors) -> bool:
        """Whether two frames are more alike than strangers hardly ever are, as far as the matcher can tell."""
        return not self.differ(first, second, SAME_RATE)

    def threshold(self, matcher: Matcher, with_credential: bool) -> float | None:
        """The calibrated one, or a higher one where the site's own people are more alike than that allows."""
        calibrated = self.calibrated_threshold(matcher, with_credential)
        if calibrated is None:
            return None
        rate = (self.claim_risk or matcher.claim_rate) if with_credential else face_alone_rate(self.risk, len(self))
        return max(calibrated, site_threshold(self._closest_pairs(matcher), rate))

    def calibrated_threshold(self, matcher: Matcher, with_credential: bool) -> float | None:
        """What the bundle and the risk alone demand. None where no score would be enough."""
        if with_credential:
            return claim_threshold(matcher, self.claim_risk, self.design.is_infrared(matcher))
        return face_alone_threshold(matcher, self.risk, len(self))

    def _closest_pairs(self, matcher: Matcher) -> Floats:
        if matcher not in self._pairs:
            self._pairs[matcher] = np.zeros(0)
            if all(name in self._templates for name in matcher.experts):
                rows = slice(min(len(self), MOST_PEOPLE))
                known = np.logical_and.reduce([self._present[name][rows] for name in matcher.experts])
                templates = [self._templates[name][rows][known] for name in matcher.experts]
                self._pairs[matcher] = closest_pairs(matcher, templates)
        return self._pairs[matcher]

    def _cosines(self, row: int, vectors: Vectors) -> dict[str, float]:
        known = [name for name in vectors if name in self._present and self._present[name][row]]
        return {name: float(self._templates[name][row] @ vectors[name]) for name in known}

    def _changed(self, row: int) -> None:
        if row < MOST_PEOPLE:
            self._pairs.clear()

    def _store(self, expert: str, row: int, vector: Floats | None) -> None:
        if expert not in self._templates and vector is not None:
            self._templates[expert] = np.zeros((0, len(vector)), np.float32)
            self._present[expert] = np.zeros(0, bool)
        if row >= len(self._present[expert]):
            more = row + max(row // 4, 64) - len(self._present[expert])
            # Stored by column, a large gallery is searched a third faster.
            self._templates[expert] = np.asfortranarray(np.pad(self._templates[expert], ((0, more), (0, 0))))
            self._present[expert] = np.pad(self._present[expert], (0, more))
        if vector is not None:
            self._templates[expert][row] = vector / np.sqrt(vector @ vector)
            self._present[expert][row] = True


def _margin(match: Match) -> float:
    return -np.inf if match.threshold is None else match.score - match.threshold
