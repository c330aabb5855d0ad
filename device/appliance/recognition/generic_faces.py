"""Vectors that say little of whose face it is.

SFace gives nearly the same vector for everybody's face upside down, and likewise for faces that are smeared, half
covered or drawn. Whoever were enrolled from one would let in any stranger who looked so.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from appliance.arrays import Floats, Vectors
from appliance.domain.checked import Checked

FILE = "generic-faces.json"
EXPERTS = ("sface", "sface_nir")
# SFace's vector is shorter the less it is sure, so each unit below a usual length counts like this much likeness.
USUAL_LENGTH, PER_UNIT = 10.0, 0.05
MOST_AT_THE_DOOR = 0.5
MOST_TO_ENROL = 0.33
MOST_FOR_A_TEMPLATE = 0.42  # By likeness alone, since a template's length is that of a sum.


class GenericFaces(Checked):
    """The mean direction of each kind of spoilt face, which `appliance train standard` learns."""

    directions: dict[str, tuple[float, ...]]


def genericness(expert: str, output: Floats) -> float:
    """How generic an expert's raw output is: about 0 for a clear face, and 0.7 for one upside down."""
    if not _known(expert, output):
        return 0.0
    return _likeness(output) + PER_UNIT * (USUAL_LENGTH - float(np.linalg.norm(output)))


def is_generic(template: Vectors) -> bool:
    """Whether a stored template would match other people's spoilt faces."""
    return any(_known(name, vector) and _likeness(vector) > MOST_FOR_A_TEMPLATE for name, vector in template.items())


def _known(expert: str, vector: Floats) -> bool:
    return expert in EXPERTS and len(vector) == _directions().shape[1]


def _likeness(vector: Floats) -> float:
    return float((_directions() @ vector).max()) / (float(vector @ vector) ** 0.5 or 1)


@cache
def _directions() -> Floats:
    shipped = GenericFaces.model_validate_json((files("appliance_exports") / FILE).read_bytes())
    return np.array(list(shipped.directions.values()), np.float32)
