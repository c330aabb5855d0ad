"""What training leaves beside an expert, for reports. It holds no picture of any one person."""

import hashlib
import io
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError
from appliance.recognition.bundle import Bundle
from appliance_training.datasets.model import Sample

SUFFIX = ".npz"


def fingerprints(samples: Iterable[Sample]) -> NDArray[np.uint64]:
    """Of each sample's first file, to notice later that someone was trained on."""
    return np.array([_fingerprint(next(iter(sample.paths.values()))) for sample in samples], np.uint64)


def _fingerprint(path: Path) -> int:
    return int.from_bytes(hashlib.sha256(path.read_bytes()).digest()[:8])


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
