"""The bundle's experts, each folded into one affine map of the `eyes` crop."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from appliance.arrays import Floats, Pixels
from appliance.vision.normalise import EYES_SHAPE, eyes_crop
from appliance_training.affine import Affine, as_rows
from appliance_training.builtin.portraits import Portrait
from appliance_training.builtin.variation import varied
from appliance_training.eigenfaces import Eigenfaces

COPIES = 8  # Of each portrait.
EYE_ERROR = 0.7  # In portrait pixels.
SHADING_BLUR = 3.0  # What survives this blur, in crop pixels, is taken for shading.
ASYMMETRY = 0.3  # The weight of differences between left and right, which mostly come from pose and light.
EIGENFACES = 300


def train_experts(portraits: Sequence[Portrait], random: Generator) -> dict[str, Affine]:
    sources = [portrait for portrait in portraits for _ in range(COPIES)]
    people = np.array([portrait.person for portrait in sources])
    visible = np.array(
        [_crop(varied(portrait, random), random.normal(0, EYE_ERROR, (5, 2))) for portrait in sources]
    )
    detail = _detail_filter()
    eigenface = detail.then(Eigenfaces(EIGENFACES).fit(detail(visible)).folded())
    return {"eigenface": eigenface.then(_within_person_whitening(eigenface(visible), people))}


def _crop(portrait: Portrait, error: Floats | float = 0.0) -> Pixels:
    return eyes_crop(portrait.image, portrait.steadied().landmarks + error)


def _detail_filter() -> Affine:
    """Removes shading and plays down asymmetry. Its rows are what it makes of each single pixel."""
    pixels = np.eye(np.prod(EYES_SHAPE)).reshape(-1, *EYES_SHAPE)
    detail = pixels - gaussian_filter(pixels, (0, SHADING_BLUR, SHADING_BLUR))
    weights = as_rows((1 + ASYMMETRY) * detail + (1 - ASYMMETRY) * detail[..., ::-1]) / 2
    return Affine(weights, np.zeros(len(weights)))


def _within_person_whitening(features: Floats, people: Pixels) -> Affine:
    """Scales each direction by how little one person's pictures vary along it."""
    own = [features[people == person] for person in np.unique(people)]
    spread = Eigenfaces(features.shape[1]).fit(np.vstack([each - each.mean(axis=0) for each in own]))
    return Affine.centred(features.mean(axis=0), spread.components_.T / np.sqrt(spread.variances_))
