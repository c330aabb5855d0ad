"""From strangers' scores to the table that turns a risk into a threshold."""

import numpy as np

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError
from appliance.recognition.manifest import Calibration
from appliance.recognition.scoring import LOOSEST_FACE_ALONE, score_at

FEWEST_EVENTS = 5  # A rate counts as measured when this many comparisons exceeded its score.
STEPS_PER_DECADE = 4
FEWEST_DECADES = 1.5
MOST_MISSED_ALONE = 0.5


def measurable(comparisons: int, people: int | None = None) -> float:
    """How many decades of rate these can show. A few people show little, however many pictures they have."""
    return float(np.log10(max(min(comparisons / FEWEST_EVENTS, people * (people - 1) if people else np.inf), 1)))


def calibrate(impostor_scores: Floats, source: str, people: int | None = None) -> Calibration:
    """Measured quantiles, continued a hundredfold with an exponential tail.

    That tail is heavier than the near-Gaussian one that cosines really have, so it errs on the strict side.
    """
    if measurable(impostor_scores.size, people) < FEWEST_DECADES:
        raise ApplianceError(
            f"{impostor_scores.size} comparisons of strangers are too few to set thresholds: "
            "collect several pictures each of 7 people or more, besides those to train on"
        )
    steps = int(STEPS_PER_DECADE * measurable(impostor_scores.size, people))
    decades = np.arange(STEPS_PER_DECADE // 2, steps + 2 * STEPS_PER_DECADE + 1) / STEPS_PER_DECADE
    measured = decades[: -2 * STEPS_PER_DECADE]
    scores = np.quantile(impostor_scores, 1 - 10**-measured, method="higher")
    tail = measured >= measured[-1] - 2
    slope = np.polyfit(measured[tail], scores[tail], 1)[0]
    scores = np.concatenate([scores, scores[-1] + max(slope, 0) * (decades[len(measured) :] - measured[-1])])
    return Calibration(
        rates=tuple(10**-decades),
        scores=tuple(scores.astype(float).round(5)),
        measured_to=10 ** -measured[-1],
        source=source,
    )


def strong_enough(genuine_scores: Floats, calibration: Calibration) -> bool:
    """Whether most owners would be recognised at the loosest threshold that face alone allows."""
    threshold = score_at(calibration, LOOSEST_FACE_ALONE)
    return threshold is not None and bool(np.mean(genuine_scores < threshold) <= MOST_MISSED_ALONE)
