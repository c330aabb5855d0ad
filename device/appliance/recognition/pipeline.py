"""From frames to sightings: the work of the vision process, and of `verify`."""

import zlib
from dataclasses import replace

import numpy as np

from appliance.capture.frame import Frame
from appliance.capture.registration import Registration
from appliance.domain.kinds import Spectrum
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Evidence, Focus, Sighting
from appliance.recognition.liveness.combine import combine, of_the_colour_face
from appliance.recognition.networks import Networks
from appliance.recognition.spectra import BADLY_LIT, Sighted
from appliance.vision import thermal
from appliance.vision.finder import REFERENCE_SIDE
from appliance.vision.liveness.minifasnet import liveness, monochrome
from appliance.vision.quality import Quality
from appliance.vision.tracker import LOST_SECONDS, Tracked, Tracker

LEAST_PIXELS = 32  # However small the frame, a narrower face holds too little.
KEEP_UP_SECONDS = 0.19  # A face that needs no evidence is looked at only this often.


class FacePipeline:
    def __init__(self, networks: Networks, min_face_width: float, registration: Registration | None = None) -> None:
        self._networks = networks
        self._min_face_width = min_face_width
        self._registration = registration or Registration()
        self._trackers = {spectrum: Tracker(networks.finder, min_face_width) for spectrum in ("visible", "nir")}
        self._followed: tuple[Spectrum, int, float] = ("visible", 0, -np.inf)  # By which tracker, as what, and when.
        self._track = 0
        self._doubt = False
        self.last = Sighting(-np.inf)
        self.sighted: Sighted | None = None

    def look(self, frame: Frame, focus: Focus) -> Sighting | None:
        """None for a frame that was not worth looking at."""
        resting = focus.track is not None and focus.track == self.last.track and frame.time < focus.measure_from
        if resting and frame.time - self.last.time < KEEP_UP_SECONDS:
            return None
        best = self._follow(frame)
        if best is None:
            self.sighted, self.last = None, Sighting(frame.time)
            return self.last
        self.sighted, tracked, flaw = best
        self._number(self.sighted.spectrum, tracked, frame.time)
        self.last = Sighting(frame.time, self._track, flaw, box=tuple(tracked.found.face.box.tolist()))
        due = self._track != focus.track or frame.time >= focus.measure_from
        if flaw or frame.waiting or not (due or self._doubt):
            return self.last
        self._doubt = False
        return replace(self.last, evidence=self.measure(self.sighted))

    def measure(self, sighted: Sighted) -> Evidence:
        frame, found, networks = sighted.frame, sighted.found, self._networks
        in_nir = sighted.in_nir(networks.finder.detector)
        views = sighted.views(in_nir)
        if sighted.spectrum == "nir":
            # People enrolled only by day are compared all the same. Fusion with thermal was trained on daylight.
            views = {"nir": views["nir"], "visible": views["nir"]}
        elif "nir" not in views and monochrome(found.image):
            views["nir"] = views["visible"]
        heat = frame.spectra.get("thermal")
        live, objection = combine(
            liveness(networks.liveness, found.image, found.face) if sighted.spectrum == "visible" else None,
            thermal.warmth(heat.image, sighted.expected_in("thermal")) if heat else None,
            absent_in_nir="nir" in frame.spectra and in_nir is None,
            silent=not all(frame.others.values()),
        )
        fingerprint = zlib.crc32(found.image[::4, ::4, 1].tobytes())
        vectors = networks.experts.describe(views)
        if live is not None and "nir" in views and views["nir"] is not views["visible"]:
            vectors = of_the_colour_face(networks.bundle.design, vectors)
        return Evidence(vectors, live, fingerprint, objection)

    def _follow(self, frame: Frame) -> tuple[Sighted, Tracked, Reason | None] | None:
        """In visible light, or in NIR when that shows no face or a badly lit one."""
        best = None
        for spectrum, each in frame.spectra.items():
            if spectrum != "thermal" and (tracked := self._trackers[spectrum].follow(each)):
                if each.expose_for:
                    each.expose_for(tracked.found.face.box)
                sighted = Sighted(frame, spectrum, tracked.found, self._registration)
                best = sighted, tracked, self._flaw(sighted)
                if best[2] not in BADLY_LIT:
                    break
        return best

    def _number(self, spectrum: Spectrum, tracked: Tracked, now: float) -> None:
        """A face keeps its number when it passes from one camera to the other, as it does again and again at dusk."""
        last_spectrum, last_track, seen_at = self._followed
        handed_over = spectrum != last_spectrum
        same = now - seen_at <= LOST_SECONDS if handed_over else tracked.track == last_track
        self._track += not same
        self._doubt |= tracked.interrupted or handed_over
        self._followed = spectrum, tracked.track, now

    def _flaw(self, sighted: Sighted) -> Reason | None:
        found, heat = sighted.found, sighted.frame.others.get("thermal")
        if not found.dominant:
            return Reason.SEVERAL_FACES
        if heat and thermal.shows_shapes(heat.image) and sighted.expected_in("thermal").width < thermal.LEAST_WIDTH:
            return Reason.TOO_FAR
        scaled = self._min_face_width * max(found.image.shape) / REFERENCE_SIDE
        return Quality.of(found).flaw(max(scaled, LEAST_PIXELS))
