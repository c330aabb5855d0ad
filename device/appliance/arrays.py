"""Names for the arrays that travel between stages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Rows, columns and, where there is colour, blue, green and red. Eight bits unless stated.
Pixels: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Vectors: TypeAlias = dict[str, Floats]  # By the expert's name.
