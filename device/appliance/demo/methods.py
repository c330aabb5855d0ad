"""The papers' methods at work on one sample face, run from the example bundles that ship in the package."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.photos import read_photo
from appliance.demo.doorway import at_the_door
from appliance.domain.errors import ApplianceError
from appliance.imaging.align import similarity, warp
from appliance.imaging.light import grey
from appliance.imaging.simulated_thermal import FACE_EYES, FACE_SIZE, Glasses, as_thermal
from appliance.recognition.bundle import Bundle, example_path
from appliance.recognition.notes import notes_of
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import eyes_crop, planes

# In the order of a mask: the mean, then the horizontal, vertical and diagonal details, in ever smaller squares.
HAAR_PATTERNS = (((1, 1), (1, 1)), ((1, 1), (-1, -1)), ((1, -1), (1, -1)), ((1, -1), (-1, 1)))
SIDES = (16, 8, 4, 2)


@dataclass(frozen=True)
class Panel:
    """A grey picture, in any range of values, and what it shows."""

    picture: Pixels
    title: str
    note: str
    levels: tuple[float, float] | None = None  # Black and white, where they are not the picture's own extremes.


def method_panels(photo: Path, finder: FaceFinder) -> dict[str, Sequence[Panel]]:
    """By the name of the method."""
    found = finder.in_photo(at_the_door(read_photo(photo)))
    if found is None:
        raise ApplianceError(f"{photo}: no face was found")
    eyes = _eyes_in(FACE_SIZE)
    face = grey(warp(found.image, similarity(found.face.landmarks[:2], eyes), FACE_SIZE))
    random = np.random.default_rng(0)
    glasses = Glasses.drawn(random)
    side_lit = (face * np.linspace(1, 0.15, FACE_SIZE[0])).astype(np.uint8)
    lit, worn = (eyes_crop(each, eyes) for each in (side_lit, glasses.in_visible_light(side_lit)))
    heat = as_thermal(face, glasses, random)
    thermal = eyes_crop(heat, _eyes_in(heat.shape[1::-1]))
    notes = notes_of(Bundle.open(example_path("wavelet")))["wavelet"]
    assert notes.mask is not None and notes.visible_map is not None
    return {
        "Synthesised NIR": (
            Panel(lit, "visible", "simulated side light"),
            Panel(_synthesised(lit), "synthesised NIR", "trained on simulated NIR"),
        ),
        "Visible and thermal fusion": (
            Panel(worn, "visible", "simulated light, glasses"),
            Panel(thermal, "thermal", "simulated"),
            Panel(fused(worn, thermal, notes.mask), "fused", "from simulated thermal"),
            Panel(notes.visible_map, "mask", "white is visible", (0, 1)),
        ),
    }


def fused(visible: Pixels, thermal: Pixels, mask: Floats) -> Floats:
    """Two crops mixed by a wavelet mask. The door has no wavelet library, and needs none to draw this.

    A Haar coefficient stands for one pattern in one square, so the mask can weigh those patterns where they lie.
    """
    difference, picture = visible.astype(float) - thermal, thermal.astype(float)
    coarsest, *details = (np.array(signs, float) for signs in HAAR_PATTERNS)
    for side, signs in [(SIDES[0], coarsest), *product(SIDES, details)]:
        rows, columns = np.floor_divide(picture.shape, side)
        pattern = np.kron(signs, np.ones((side // 2,) * 2))
        amounts = np.einsum("ryxc,yc->rx", difference.reshape(rows, side, columns, side), pattern) / side**2
        shares, mask = np.split(mask, [rows * columns])
        picture += np.kron(amounts * shares.reshape(rows, columns), pattern)
    return picture


def _synthesised(crop: Pixels) -> Floats:
    bundle = Bundle.open(example_path("synthesis"))
    (expert,) = bundle.design.experts
    return np.asarray(notes_of(bundle)[expert.name].pictures(bundle.network(expert.graph)(planes(crop)))[0])


def _eyes_in(size: Sequence[int]) -> Floats:
    return np.asarray(np.reshape(FACE_EYES, (2, 2)) * size - 0.5)
