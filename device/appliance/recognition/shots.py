"""Choosing enrolment shots: of one person, good, and varied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appliance.arrays import Floats, Vectors
from appliance.recognition.gallery import SAME_RATE, Match
from appliance.recognition.manifest import Design, Matcher
from appliance.recognition.scoring import likeness, score_towards, template

MOST_SHOTS = 6
ODD_SHARE = 0.4
WEAK_SAME_RATE = 0.2  # A weak matcher can only tell a shot that is nothing like the others.
DUPLICATE_RATE = 1e-7
WEAK_DUPLICATE_SCORE = 0.95


@dataclass(frozen=True)
class Grouping:
    """Which of some shots show the one person who is in most of them."""

    kept: list[int]
    others: list[int]  # Shots of someone else.
    clear: bool  # False when no one person is in most of the shots.


def group(design: Design, shots: Sequence[Vectors]) -> Grouping:
    matcher = design.matchers_of(shots[0])[0]
    bound = _same_from(matcher)
    scores = _likenesses(matcher, shots)
    alike = (scores >= bound) | np.eye(len(shots), dtype=bool)
    seed = int(np.lexsort((scores.sum(axis=1), alike.sum(axis=1)))[-1])
    core = template([shots[index] for index in np.flatnonzero(alike[seed]).tolist()])
    belongs = alike[seed] | [likeness(matcher, core, shot) >= bound for shot in shots]
    clear = belongs.sum() > len(shots) / 2
    if not clear and not matcher.face_alone:
        return Grouping(list(range(len(shots))), [], clear=True)
    return Grouping(np.flatnonzero(belongs).tolist(), np.flatnonzero(~belongs).tolist(), bool(clear))


def best_varied(design: Design, shots: Sequence[Vectors], merits: Sequence[float]) -> list[int]:
    """The best shot, then each time the one that is good and least like those already chosen."""
    scores = _likenesses(design.matchers_of(shots[0])[0], shots)
    # The least typical shots are mostly those with a hand, a blink or a smear in them.
    typical = np.median(scores, axis=1)
    worthy = np.multiply(merits, np.where(typical >= np.quantile(typical, ODD_SHARE), 1, 0.01))
    chosen = [int(worthy.argmax())]
    while len(chosen) < min(MOST_SHOTS, len(shots)):
        worth = worthy * np.sqrt(np.maximum(scores.max() - scores[:, chosen].max(axis=1), 0))
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
    return chosen


def same_person(design: Design, known: Vectors, new: Vectors) -> bool:
    """True too when the two share no spectrum, so that nothing can be said."""
    matchers = design.matchers_of(known.keys() & new.keys())
    return not matchers or likeness(matchers[0], known, new) >= _same_from(matchers[0])


def is_duplicate(match: Match) -> bool:
    """Stricter than the door, because two templates of strangers are closer than a template and a frame."""
    bound = score_towards(match.matcher.calibration, DUPLICATE_RATE)
    return match.score >= bound or min(match.scores.values()) >= WEAK_DUPLICATE_SCORE


def _same_from(matcher: Matcher) -> float:
    rate = SAME_RATE if matcher.face_alone else WEAK_SAME_RATE
    return score_towards(matcher.calibration, rate)


def _likenesses(matcher: Matcher, shots: Sequence[Vectors]) -> Floats:
    return np.array([[likeness(matcher, first, second) for second in shots] for first in shots])
