"""Names for the arrays that travel between stages."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Spectrum: TypeAlias = Literal["visible", "nir", "thermal"]

# Rows, columns and, where there is colour, blue, green and red. Eight bits unless stated.
Pixels: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
