"""A bundle's networks, loaded and ready to run."""

from dataclasses import dataclass

import cv2

from appliance.recognition.bundle import Bundle
from appliance.recognition.experts import Experts
from appliance.vision.cascade import Cascade
from appliance.vision.finder import FaceFinder
from appliance.vision.liveness.minifasnet import LivenessNetwork
from appliance.vision.yunet import YuNet


@dataclass(frozen=True)
class Networks:
    """The detector, experts and liveness networks of one bundle."""

    bundle: Bundle
    finder: FaceFinder
    experts: Experts
    liveness: tuple[LivenessNetwork, ...]

    @classmethod
    def load(cls, bundle: Bundle) -> "Networks":
        cv2.setNumThreads(1)  # On pictures this small, its pool costs more than it saves.
        design = bundle.design
        detector = (YuNet if design.detector.kind == "yunet" else Cascade)(bundle.network(design.detector.graph))
        liveness = tuple(LivenessNetwork(bundle.network(entry.graph), entry.grow) for entry in design.liveness)
        return cls(bundle, FaceFinder(detector), Experts(bundle), liveness)
