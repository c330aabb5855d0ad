"""The bundle's experts, each folded into one affine map of the `eyes` crop."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from appliance.arrays import Floats, Pixels
from appliance.vision.normalise import EYES_SHAPE, eyes_crop
from appliance_training.affine import Affine, as_rows
from appliance_training.builtin.portraits import Portrait
from appliance_training.builtin.variation import at_another_door, varied
from appliance_training.eigenfaces import Eigenfaces
from appliance_training.synthesis import NirSynthesis
from appliance_training.whitening import within_person

COPIES = 8  # Of each portrait.
EYE_ERROR = 0.7  # In portrait pixels.
SHADING_BLUR = 2.5  # What survives this blur, in crop pixels, is taken for shading.
ASYMMETRY = 0.3  # The weight of differences between left and right, which mostly come from pose and light.
EIGENFACES = 280
FACTORS = 100
DOORS = 1000
DOOR_WEIGHT = 10.0  # Of what a door adds to every face, against one person's own variation.


def train_experts(portraits: Sequence[Portrait], random: Generator) -> dict[str, Affine]:
    sources = [portrait for portrait in portraits for _ in range(COPIES)]
    people = np.array([portrait.person for portrait in sources])
    visible = np.array([_crop(varied(portrait, random), random.normal(0, EYE_ERROR, (5, 2))) for portrait in sources])
    # Active NIR is frontal light whatever the room does, so the untouched studio picture stands in for it.
    frontal = np.array([_crop(portrait) for portrait in sources])
    detail = _detail_filter()
    filtered = detail(visible)
    average = Portrait(
        "average",
        np.mean([portrait.image for portrait in portraits], axis=0).astype(np.uint8),
        np.mean([portrait.landmarks for portrait in portraits], axis=0),
    )
    doors = detail(np.array([_crop(at_another_door(average, random)) for _ in range(DOORS)]))
    methods = {
        "eigenface": Eigenfaces(EIGENFACES).fit(filtered).folded(),
        "synthesis": NirSynthesis(EIGENFACES, FACTORS).fit(filtered, frontal).folded(),
    }
    return {
        name: detail.then(method).then(_nuisance_whitening(method(filtered), people, method(doors)))
        for name, method in methods.items()
    }


def _crop(portrait: Portrait, error: Floats | float = 0.0) -> Pixels:
    return eyes_crop(portrait.image, portrait.steadied().landmarks + error)


def _detail_filter() -> Affine:
    """Removes shading and plays down asymmetry. Its rows are what it makes of each single pixel."""
    pixels = np.eye(EYES_SHAPE[0] * EYES_SHAPE[1]).reshape(-1, *EYES_SHAPE)
    detail = pixels - gaussian_filter(pixels, (0, SHADING_BLUR, SHADING_BLUR))
    weights = as_rows((1 + ASYMMETRY) * detail + (1 - ASYMMETRY) * detail[..., ::-1]) / 2
    return Affine(weights, np.zeros(len(weights)))


def _nuisance_whitening(features: Floats, people: Pixels, doors: Floats) -> Affine:
    """Shrinks each direction by how much it varies within one person, or from door to door.

    `features` are centred, so `doors`, the average face at each door, are the offsets that doors add.
    """
    within = within_person(features, people)
    offsets = doors * np.sqrt(DOOR_WEIGHT * len(within) / len(doors) / 2)
    # With both signs, so that centring leaves the offsets whole. Directions with no variance are dropped.
    spread = Eigenfaces(features.shape[1]).fit(np.vstack([within, offsets, -offsets]))
    return Affine.centred(spread.mean_, spread.components_.T / np.sqrt(spread.variances_))
