"""From frames to sightings: the work of the vision process, and of `verify`."""

import zlib
from dataclasses import replace

import numpy as np

from appliance.capture.frame import Frame
from appliance.reasons import Reason
from appliance.recognition.evidence import Evidence, Focus, Sighting
from appliance.recognition.experts import View
from appliance.recognition.networks import Networks
from appliance.vision.finder import REFERENCE_SIDE, Found
from appliance.vision.liveness import liveness
from appliance.vision.quality import Quality
from appliance.vision.tracker import Tracker

LEAST_PIXELS = 32  # However small the frame, a narrower face holds too little.
KEEP_UP_SECONDS = 0.19  # A face that needs no evidence is looked at only this often.


class Watcher:
    def __init__(self, networks: Networks, min_face_width: float) -> None:
        self._networks = networks
        self._min_face_width = min_face_width
        self._tracker = Tracker(networks.finder, min_face_width)
        self._last = Sighting(-np.inf)
        self._doubt = False
        self.found: Found | None = None

    def look(self, frame: Frame, focus: Focus) -> Sighting | None:
        """None for a frame that was not worth looking at."""
        resting = focus.track is not None and focus.track == self._last.track and frame.time < focus.measure_from
        if resting and frame.time - self._last.time < KEEP_UP_SECONDS:
            return None
        tracked = self._tracker.follow(frame)
        self.found = tracked.found if tracked else None
        if tracked is None:
            self._last = Sighting(frame.time)
            return self._last
        found = tracked.found
        sighting = Sighting(frame.time, tracked.track, self._flaw(found), box=tuple(found.face.box.tolist()))
        self._last = sighting
        self._doubt |= tracked.interrupted
        due = tracked.track != focus.track or frame.time >= focus.measure_from
        if sighting.flaw or not (due or self._doubt):
            return sighting
        self._doubt = False
        return replace(sighting, evidence=self.measure(frame, found))

    def measure(self, frame: Frame, found: Found) -> Evidence:
        vectors = self._networks.experts.describe({frame.spectrum: View(found.image, found.face.landmarks)})
        live = liveness(self._networks.liveness, found.image, found.face) if frame.spectrum == "visible" else None
        return Evidence(vectors, live, zlib.crc32(found.image[::4, ::4, 1].tobytes()))

    def _flaw(self, found: Found) -> Reason | None:
        if not found.dominant:
            return Reason.SEVERAL_FACES
        scaled = self._min_face_width * max(found.image.shape) / REFERENCE_SIDE
        return Quality.of(found).flaw(max(scaled, LEAST_PIXELS))
