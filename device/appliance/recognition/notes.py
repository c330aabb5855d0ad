"""What training leaves beside an expert, for reports and the demo. It holds no picture of any one person."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError
from appliance.recognition.bundle import Bundle
from appliance.vision.normalise import EYES_SHAPE

SUFFIX = ".npz"


@dataclass(frozen=True)
class Notes:
    """What a report needs to know of how an expert was trained."""

    trained_on: NDArray[np.uint64]
    mean: Floats | None = None  # With `basis`, turns the expert's vector back into a picture.
    basis: Floats | None = None
    unwhitening: Floats | None = None  # To be applied to the vector before `basis`.
    factor_errors: Floats | None = None
    history: Floats | None = None
    mask: Floats | None = None
    gains: Floats | None = None
    visible_map: Floats | None = None  # The mask as it lies over the face.

    def pictures(self, vectors: Floats) -> Floats:
        """The crops that these vectors of the expert stand for."""
        assert self.basis is not None and self.mean is not None
        vectors = vectors if self.unwhitening is None else vectors @ self.unwhitening
        return np.asarray(vectors @ self.basis + self.mean).reshape(-1, *EYES_SHAPE)

    def packed(self) -> bytes:
        arrays: dict[str, Any] = {name: values for name, values in vars(self).items() if values is not None}
        if self.basis is not None:  # Only ever looked at, so eight bits are plenty.
            arrays["step"] = np.abs(self.basis).max() / 127
            arrays["basis"] = np.round(self.basis / arrays["step"]).astype(np.int8)
        packed = io.BytesIO()
        np.savez_compressed(packed, **arrays)
        return packed.getvalue()


def notes_of(bundle: Bundle) -> dict[str, Notes]:
    """By expert."""
    notes = {}
    for name, packed in bundle.notes().items():
        if name.endswith(SUFFIX):
            try:
                arrays = dict(np.load(io.BytesIO(packed)))
                if "basis" in arrays:
                    arrays["basis"] = arrays["basis"] * arrays.pop("step")
                notes[name.removesuffix(SUFFIX)] = Notes(**arrays)
            except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile) as error:
                raise ApplianceError(f"{bundle.path}: its notes on {name} are damaged") from error
    return notes
