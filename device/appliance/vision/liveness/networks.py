"""The cue `networks`: the liveness networks, on a colour picture with its cast and noise taken out."""

from collections.abc import Sequence

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.imaging.colour import white_balance
from appliance.vision.liveness.combine import FIRM
from appliance.vision.liveness.minifasnet import LivenessNetwork, crop_around, log_odds
from appliance.vision.liveness.picture import LivenessPicture

# The networks' log-odds, and the scores that they earn.
SCALE = ((-10, -5, -2.5, 0, 2, 4), (-4, -2, -1, 0, 1, 2))
DOUBTFUL = (-6.0, 3.0)  # Log-odds at which a second, closer look is taken.
CLOSER = 0.72


def networks_score(networks: Sequence[LivenessNetwork], picture: LivenessPicture) -> float | None:
    """None without networks or colour. In the dark they can still be sure of a recapture, but of nothing else."""
    if not networks or not picture.has_colour:
        return None
    odds = log_odds(networks, [_corrected(picture, each.grow) for each in networks])
    if DOUBTFUL[0] < odds < DOUBTFUL[1]:
        # Dark collars and printed clothes mislead them, and a closer crop holds less of those.
        odds = (odds + log_odds(networks, [_corrected(picture, each.grow * CLOSER) for each in networks])) / 2
    score = float(np.interp(odds, *SCALE))
    return None if picture.too_dark and score > FIRM else score


def _corrected(picture: LivenessPicture, grow: float) -> Pixels:
    crop = crop_around(picture, grow, averaged=True)
    if picture.dim:
        crop = cv2.bilateralFilter(crop, 5, 3 * picture.white / picture.levels, 2)
    # Colour noise and a codec's colour blocks both look like a screen's pixels.
    planes = cv2.cvtColor(crop, cv2.COLOR_BGR2YCrCb)
    planes[..., 1:] = cv2.GaussianBlur(planes, (0, 0), 1)[..., 1:]
    gains = np.diag(white_balance(picture.miniature) * picture.exposure)
    return cv2.transform(cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR), gains)
