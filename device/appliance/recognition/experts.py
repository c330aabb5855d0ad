"""Running a bundle's experts on a face."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from appliance.arrays import Floats, Pixels, Vectors
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.recognition import selftest
from appliance.recognition.bundle import Bundle
from appliance.recognition.generic_faces import genericness
from appliance.vision.normalise import CROP_SHAPES, in_hard_light, normalise


@dataclass(frozen=True)
class View:
    """One face in one spectrum."""

    image: Pixels
    landmarks: Floats


Views: TypeAlias = Mapping[Spectrum, View]


class Experts:
    """A bundle's face networks, loaded."""

    def __init__(self, bundle: Bundle) -> None:
        self._entries = bundle.design.experts
        self._networks = {name: bundle.network(name) for name in {entry.graph for entry in self._entries}}
        for entry in self._entries:
            actual = [shape[1:] for shape in self._networks[entry.graph].input_shapes]
            expected: list[tuple[int, ...]] = [CROP_SHAPES[crop.kind] for crop in entry.inputs]
            if entry.after:
                (before,) = (each.graph for each in self._entries if each.name == entry.after)
                expected = [selftest.outputs(self._networks[before]).shape[1:]]
            if actual != expected:
                raise ApplianceError(f"{bundle.path}: {entry.name} should take {expected}, but takes {actual}")

    def describe(self, views: Views, enrolling: bool = False, most_generic: float = np.inf) -> Vectors:
        """A unit vector from each expert whose spectra are all present. Zero and NaN vectors are left out.

        When `enrolling`, and in hard light, deep networks see the mirror image too, which evens out light and pose.
        A face that is more generic than `most_generic` gets no vector at all, unless it is so only in a second camera.
        """
        outputs: dict[tuple[object, ...], Floats] = {}
        vectors: Vectors = {}
        for entry in self._entries:
            if not entry.spectra <= views.keys() or (entry.after and entry.after not in vectors):
                continue
            crops = [(crop.kind, views[crop.spectrum]) for crop in entry.inputs]
            # One view may stand for two spectra, as a monochrome frame does, and is then described once.
            work = (entry.graph, *(id(view) for _, view in crops))
            if entry.after:
                outputs[work] = self._networks[entry.graph](vectors[entry.after][None]).ravel()
            elif work not in outputs:
                network = self._networks[entry.graph]
                inputs = [normalise(kind, view.image, view.landmarks) for kind, view in crops]
                outputs[work] = network(*inputs).ravel()
                if genericness(entry.name, outputs[work]) > most_generic:
                    if crops[0][1] is next(iter(views.values())):
                        return {}
                    continue
                if all(kind == "arcface" for kind, _ in crops) and (enrolling or in_hard_light(inputs[0])):
                    outputs[work] = outputs[work] + network(*(each[..., ::-1].copy() for each in inputs)).ravel()
            length = np.linalg.norm(outputs[work])
            if np.isfinite(length) and length > 1e-6:
                vectors[entry.name] = outputs[work] / length
        return vectors
