"""The cue `texture`: the same networks on the picture without its colour, so that it serves at night too.

Every face scores lower so, and a live one does not stand out enough to vouch for it. But a bright screen whose
colours pass for skin does not pass here.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.imaging.light import grey
from appliance.vision.liveness.combine import FIRM
from appliance.vision.liveness.minifasnet import LivenessNetwork, crop_around, log_odds
from appliance.vision.liveness.picture import LivenessPicture

# The networks' log-odds, and the scores that they earn.
WIDE_SCALE = ((-10.5, -6.5, -5.2, -2.5, 0), (-4, -2, -1, 0, 0.9))
CLOSE_SCALE = ((-14, -10.5, -8.7, -6.7, -4.5), (-4, -2, -1, 0, 0.9))
CLOSE_GROW = 1.5


def texture_score(networks: Sequence[LivenessNetwork], picture: LivenessPicture) -> float | None:
    if not networks or picture.too_dark:
        return None
    wide = log_odds(networks, [_without_colour(picture, each.grow) for each in networks])
    score = float(np.interp(wide, *WIDE_SCALE))
    if picture.has_colour or score <= FIRM:
        return score
    # Colour gives paper away. Without it, only the face from close up does.
    close = log_odds(networks, [_without_colour(picture, CLOSE_GROW)] * len(networks))
    return min(score, float(np.interp(close, *CLOSE_SCALE)))


def _without_colour(picture: LivenessPicture, grow: float) -> Pixels:
    crop = grey(crop_around(picture, grow, averaged=picture.dim))
    if picture.dim:
        crop = cv2.bilateralFilter(crop, 5, picture.white / picture.levels, 2)
    return cv2.cvtColor(cv2.convertScaleAbs(crop, alpha=picture.exposure), cv2.COLOR_GRAY2BGR)
