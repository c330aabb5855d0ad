"""Running a bundle's experts on a face."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from appliance.arrays import Floats, Pixels, Vectors
from appliance.errors import ApplianceError
from appliance.kinds import Spectrum
from appliance.recognition.bundle import Bundle
from appliance.vision.normalise import CROP_SHAPES, normalise


@dataclass(frozen=True)
class View:
    """One face in one spectrum."""

    image: Pixels
    landmarks: Floats


Views: TypeAlias = Mapping[Spectrum, View]


class Experts:
    def __init__(self, bundle: Bundle) -> None:
        self._entries = bundle.design.experts
        self._networks = {name: bundle.network(name) for name in {entry.graph for entry in self._entries}}
        for entry in self._entries:
            actual = [shape[1:] for shape in self._networks[entry.graph].input_shapes]
            expected = [CROP_SHAPES[crop.kind] for crop in entry.inputs]
            if actual != expected:
                raise ApplianceError(f"{bundle.path}: {entry.name} should take {expected}, but takes {actual}")

    def describe(self, views: Views) -> Vectors:
        """A unit vector from each expert whose spectra are all present. Zero and NaN vectors are left out."""
        able = [entry for entry in self._entries if entry.spectra <= views.keys()]
        crops = {
            crop: normalise(crop.kind, views[crop.spectrum].image, views[crop.spectrum].landmarks)
            for crop in {crop for entry in able for crop in entry.inputs}
        }
        vectors = {}
        for entry in able:
            vector = self._networks[entry.graph](*(crops[crop] for crop in entry.inputs)).ravel()
            length = np.linalg.norm(vector)
            if np.isfinite(length) and length > 1e-6:
                vectors[entry.name] = vector / length
        return vectors
