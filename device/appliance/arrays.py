"""Names for the arrays that travel between stages."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Rows, columns and, where there is colour, blue, green and red. Eight bits unless stated.
Pixels: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Vectors: TypeAlias = dict[str, Floats]  # By the expert's name.


def pack(vectors: Vectors) -> dict[str, bytes]:
    """As they are stored and sent: little-endian 32-bit floats."""
    return {expert: vector.astype("<f4").tobytes() for expert, vector in vectors.items()}


def unpack(packed: Mapping[str, bytes]) -> Vectors:
    return {expert: np.frombuffer(vector, "<f4") for expert, vector in packed.items()}
