"""From vectors to one score, and from a risk to the score that it demands."""

from collections.abc import Sequence

import numpy as np

from appliance.arrays import Floats, Vectors
from appliance.recognition.manifest import Calibration, Matcher, Rule

LOOSEST_FACE_ALONE = 1e-5  # For each comparison.
# Calibration compares photos from many cameras. Strangers at one door share a camera and its light.
STRICTNESS = 3.0
# A card's rate can be measured among people in one room, and holds there only when it is divided by this much. A weak
# matcher's owners could not spare it. An infrared calibration needs less, since its margin was measured in one room.
CLAIM_STRICTNESS = 130.0
INFRARED_CLAIM_STRICTNESS = 30.0


def summed(shots: Sequence[Vectors]) -> Vectors:
    """Each expert's vectors added up. Templates are stored so, which lets later shots join them."""
    names = dict.fromkeys(name for shot in shots for name in shot)
    return {name: np.sum([shot[name] for shot in shots if name in shot], axis=0) for name in names}


def template(shots: Sequence[Vectors]) -> Vectors:
    """The mean direction of each expert's vectors."""
    return {name: total / np.linalg.norm(total) for name, total in summed(shots).items()}


def fuse(scores: Sequence[Floats], rule: Rule, weights: Sequence[float] = (), bias: float = 0.0) -> Floats:
    """One array of scores from an array for each expert."""
    if rule == "weighted":
        return np.asarray(np.tensordot(weights, np.stack(scores), 1) + bias)
    if len(scores) == 1:
        return scores[0]
    if rule == "product":
        # Shifted to 0..1, or two negative cosines would multiply into a match.
        return np.asarray(np.prod((np.stack(scores) + 1) / 2, axis=0))
    return np.asarray(getattr(np.stack(scores), {"average": "mean"}.get(rule, rule))(axis=0))


def likeness(matcher: Matcher, first: Vectors, second: Vectors) -> float:
    """The matcher's score for two sets of unit vectors."""
    cosines = [np.asarray(first[name] @ second[name]) for name in matcher.experts]
    return float(fuse(cosines, matcher.rule, matcher.weights, matcher.bias))


def score_at(calibration: Calibration, rate: float) -> float | None:
    """The score that strangers reach at this rate, or None where the calibration does not go so far."""
    return None if rate < calibration.rates[-1] else score_towards(calibration, rate)


def score_towards(calibration: Calibration, rate: float) -> float:
    """The same, but the calibration's last score where it does not go so far."""
    return float(np.interp(-np.log(rate), -np.log(calibration.rates), calibration.scores))


def face_alone_rate(risk: float, enrolled: int) -> float:
    """How often a stranger may pass as any one of those enrolled."""
    return min(LOOSEST_FACE_ALONE, risk / max(enrolled, 1))


def face_alone_threshold(matcher: Matcher, risk: float, enrolled: int) -> float | None:
    """The score at which a stranger passes as any of those enrolled at most `risk` of the time."""
    if not matcher.face_alone:
        return None
    return _strict(matcher.calibration, face_alone_rate(risk, enrolled), STRICTNESS)


def claim_threshold(matcher: Matcher, risk: float | None, infrared: bool = False) -> float | None:
    """The score at which a stranger passes as one given person at most `risk` of the time."""
    strong = INFRARED_CLAIM_STRICTNESS if infrared else CLAIM_STRICTNESS
    strictness = strong if matcher.face_alone else STRICTNESS
    return _strict(matcher.calibration, risk or matcher.claim_rate, strictness)


def _strict(calibration: Calibration, rate: float, strictness: float) -> float | None:
    return None if rate < calibration.rates[-1] else score_towards(calibration, rate / strictness)
