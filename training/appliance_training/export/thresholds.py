"""Matchers from claims: how experts are weighed, and what their score means."""

import numpy as np

from appliance.arrays import Floats
from appliance.recognition.manifest import Calibration, Matcher, Rule
from appliance.recognition.scoring import fuse
from appliance_training import metrics
from appliance_training.calibrate import FEWEST_DECADES, calibrate, measurable, strong_enough
from appliance_training.score_fusion import ScoreSvm
from appliance_training.trials import Claims

STRONG_CLAIM_RATE, WEAK_CLAIM_RATE = 1e-4, 1e-2
MOST_SVM_SCORES = 50_000
LEAST_GAIN = 0.9  # A method gets a vote when it leaves under this share of the misses.
PEOPLE_FOR_THRESHOLDS = 23  # The fewest of whom training leaves enough unseen to calibrate on.
USUAL_SITE = 100  # People enrolled. Face alone has one threshold for any number up to this, at the default risk.


def equal_error(claims: Claims, scores: Floats) -> float:
    return metrics.equal_error(scores[claims.genuine], scores[~claims.genuine])


def misses_at(claims: Claims, scores: Floats, rate: float) -> float:
    """The share of owners who are missed where strangers pass at `rate`, or at the lowest rate that these show."""
    strangers = scores[~claims.genuine]
    threshold = np.quantile(strangers, 1 - max(rate, 10 ** -measurable(len(strangers), claims.people)))
    return float(np.mean(scores[claims.genuine] <= threshold))


def svm_weights(claims: Claims, among: np.typing.NDArray[np.bool_] | bool = True) -> tuple[float, ...]:
    """Shares that add up to one. None is negative, or a worse likeness could open the door."""
    scores = np.column_stack(list(claims.cosines.values()))
    genuine, impostor = (scores[part & among] for part in (claims.genuine, ~claims.genuine))
    weights = ScoreSvm.of(genuine, impostor[:: len(impostor) // MOST_SVM_SCORES + 1]).weights_.clip(min=1e-6)
    return tuple((weights / weights.sum()).tolist())


def fair_scores(claims: Claims, rule: Rule) -> Floats:
    """Fused scores. Under the weighted rule, each third of the claimants gets weights learnt on the others."""
    cosines = list(claims.cosines.values())
    if rule != "weighted":
        return fuse(cosines, rule)
    scores = np.zeros(len(claims.owner))
    for fold in range(3):
        own = claims.claimant % 3 == fold
        scores[own] = fuse(cosines, rule, svm_weights(claims, ~own & (claims.owner % 3 != fold)))[own]
    return scores


def can_calibrate(claims: Claims) -> bool:
    return measurable(int((~claims.genuine).sum()), claims.people) >= FEWEST_DECADES


def matcher_from(claims: Claims, rule: Rule, source: str, claim_rate: float | None = None) -> Matcher:
    """Without `claim_rate`, the strict one if the matcher is strong enough for face alone."""
    weights = svm_weights(claims) if rule == "weighted" else ()
    scores = fuse(list(claims.cosines.values()), rule, weights)
    calibration = _calibration(claims, scores, f"{claims.people} people of {source}")
    strong = strong_enough(scores[claims.genuine], calibration)
    return Matcher(
        experts=tuple(claims.cosines),
        rule=rule,
        weights=weights,
        calibration=calibration,
        claim_rate=claim_rate or (STRONG_CLAIM_RATE if strong else WEAK_CLAIM_RATE),
        face_alone=strong,
    )


def _calibration(claims: Claims, scores: Floats, source: str) -> Calibration:
    """Strangers at a door stand in the owner's own light, so such pairs set the thresholds where they are enough."""
    alike = ~claims.genuine & claims.same_setting
    chosen = alike if measurable(int(alike.sum()), claims.people) >= FEWEST_DECADES else ~claims.genuine
    return calibrate(scores[chosen], source, claims.people)
