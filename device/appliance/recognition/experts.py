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
                (before,) = (self._networks[each.graph] for each in self._entries if each.name == entry.after)
                given = before.outputs(*(selftest.pattern(shape, 0) for shape in before.input_shapes))
                expected = [(output.size,) for output in given]
            if actual != expected:
                raise ApplianceError(f"{bundle.path}: {entry.name} should take {expected}, but takes {actual}")

    def describe(self, views: Views, enrolling: bool = False, most_generic: float = np.inf) -> Vectors:
        """A unit vector from each expert whose spectra are all present. Zero and NaN vectors are left out.

        When `enrolling`, and in hard light, deep networks see the mirror image too, which evens out light and pose.
        A face that is more generic than `most_generic` gets no vector at all, unless it is so only in a second camera.
        """
        return {name: vector for name, (vector, *_) in self.outputs(views, enrolling, most_generic).items()}

    def outputs(self, views: Views, enrolling: bool = False, most_generic: float = np.inf) -> dict[str, list[Floats]]:
        """As `describe`, but each unit vector is followed by the other outputs of its graph."""
        raw: dict[tuple[object, ...], list[Floats]] = {}
        outputs: dict[str, list[Floats]] = {}
        for entry in self._entries:
            if not entry.spectra <= views.keys() or (entry.after and entry.after not in outputs):
                continue
            network, crops = self._networks[entry.graph], [(crop.kind, views[crop.spectrum]) for crop in entry.inputs]
            # One view may stand for two spectra, as a monochrome frame does, and is then described once.
            work = (entry.graph, *(id(view) for _, view in crops))
            if entry.after:
                raw[work] = network.outputs(*(each[None] for each in outputs[entry.after]))
            elif work not in raw:
                inputs = [normalise(kind, view.image, view.landmarks) for kind, view in crops]
                raw[work] = network.outputs(*inputs)
                if genericness(entry.name, raw[work][0].ravel()) > most_generic:
                    if crops[0][1] is next(iter(views.values())):
                        return {}
                    continue
                if all(kind == "arcface" for kind, _ in crops) and (enrolling or in_hard_light(inputs[0])):
                    mirrored = network.outputs(*(each[..., ::-1].copy() for each in inputs))
                    raw[work] = [(one + other) / 2 for one, other in zip(raw[work], mirrored, strict=True)]
            vector, *others = (each.ravel() for each in raw[work])
            length = np.linalg.norm(vector)
            if np.isfinite(length) and length > 1e-6:
                outputs[entry.name] = [vector / length, *others]
        return outputs
