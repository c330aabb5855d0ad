"""From strangers' scores to the table that turns a risk into a threshold."""

import numpy as np

from appliance.arrays import Floats
from appliance.errors import ApplianceError
from appliance.recognition.manifest import Calibration
from appliance.recognition.scoring import LOOSEST_FACE_ALONE, score_at

FEWEST_EVENTS = 5  # A rate counts as measured when this many comparisons exceeded its score.
STEPS_PER_DECADE = 4
MOST_MISSED_ALONE = 0.5


def calibrate(impostor_scores: Floats, source: str) -> Calibration:
    """Measured quantiles, continued a hundredfold with an exponential tail.

    That tail is heavier than the near-Gaussian one that cosines really have, so it errs on the strict side.
    """
    steps = int(np.floor(STEPS_PER_DECADE * np.log10(max(impostor_scores.size, 1) / FEWEST_EVENTS)))
    if steps < 1.5 * STEPS_PER_DECADE:
        raise ApplianceError(
            f"{impostor_scores.size} comparisons of different people are too few to calibrate: "
            "collect more people, for at least 160"
        )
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
