"""What a site's own people say about its thresholds. They are strangers to each other, and share its camera."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from appliance.arrays import Floats
from appliance.recognition.manifest import Matcher
from appliance.recognition.scoring import fuse

MOST_PEOPLE = 1000  # Of a larger site, these stand for the rest.
# One close pair in this many is passed over, up to a few: two sisters should not make the door harder for hundreds.
PAIRS_FOR_EACH_EXCEPTION = 200
MOST_EXCEPTIONS = 3
CLEARANCE = 0.01


def closest_pairs(matcher: Matcher, templates: Sequence[Floats]) -> Floats:
    """The score of every pair of people, highest first. `templates` has a matrix of unit rows for each expert."""
    pairs = np.triu(np.ones((len(templates[0]),) * 2, bool), 1)
    cosines = [(rows @ rows.T)[pairs] for rows in templates]
    return np.sort(fuse(cosines, matcher.rule, matcher.weights, matcher.bias))[::-1]


def site_threshold(pairs: Floats, rate: float) -> float:
    """The lowest score that keeps the site's people from passing as each other more often than `rate`."""
    exceptions = max(min(len(pairs) // PAIRS_FOR_EACH_EXCEPTION, MOST_EXCEPTIONS), ceil(rate * len(pairs)) - 1)
    return float(pairs[exceptions]) + CLEARANCE if len(pairs) else -np.inf
