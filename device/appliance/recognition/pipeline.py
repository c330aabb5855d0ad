"""From frames to sightings: the work of the vision process, and of `verify`."""

import zlib
from dataclasses import replace

import numpy as np

from appliance.capture.frame import Frame
from appliance.capture.registration import Registration
from appliance.domain.kinds import Spectrum
from appliance.domain.reasons import Reason
from appliance.parallel import side_by_side
from appliance.recognition.evidence import Evidence, Focus, Sighting
from appliance.recognition.generic_faces import MOST_AT_THE_DOOR
from appliance.recognition.networks import Networks
from appliance.recognition.rig_cues import RigCues
from appliance.recognition.spectra import BADLY_LIT, FaceInRig, of_the_colour_face
from appliance.vision.finder import REFERENCE_SIDE
from appliance.vision.liveness import thermal
from appliance.vision.liveness.picture import LivenessPicture
from appliance.vision.quality import Quality
from appliance.vision.tracker import LOST_SECONDS, Tracker

LEAST_PIXELS = 32  # However small the frame, a narrower face holds too little.
KEEP_UP_SECONDS = 0.19  # A face that needs no evidence is looked at only this often.
DESERTED_SECONDS = 3.0


class FacePipeline:
    """Finds and follows the face in a rig's frames, and measures it when the door needs evidence."""

    def __init__(self, networks: Networks, min_face_width: float, registration: Registration | None = None) -> None:
        self._networks = networks
        self._min_face_width = min_face_width
        self._registration = registration or Registration()
        self._trackers = {spectrum: Tracker(networks.finder, min_face_width) for spectrum in ("visible", "nir")}
        self._cues = RigCues(networks.liveness)
        self._followed: tuple[Spectrum, int, float] = ("visible", 0, -np.inf)  # By which tracker, as what, and when.
        self._track = 0
        self._maybe_replaced = False
        self.last = Sighting(-np.inf)
        self.sighted: FaceInRig | None = None

    def look(self, frame: Frame, focus: Focus) -> Sighting | None:
        """None for a frame that was not worth looking at."""
        resting = focus.track is not None and focus.track == self.last.track and frame.time < focus.measure_from
        resting |= self.last.flaw in (Reason.UNCLEAR, Reason.NOT_UPRIGHT) and focus.track is None
        if resting and frame.time - self.last.time < KEEP_UP_SECONDS:
            return None
        self.sighted, flaw = self._follow(frame)
        if self.sighted is None:
            self.last = Sighting(frame.time)
            return self.last
        self._number(self.sighted.spectrum, frame.time)
        turned = flaw == Reason.TURNED and focus.claimed
        flaw = self._flaw(self.sighted, any_pose=True) if turned else flaw
        self.last = Sighting(frame.time, self._track, flaw, box=tuple(self.sighted.found.face.box.tolist()))
        due = self._track != focus.track or frame.time >= focus.measure_from
        if flaw or frame.waiting or not (due or self._maybe_replaced):
            return self.last
        self._maybe_replaced = False
        evidence = self.measure(self.sighted)
        if not evidence.vectors:
            self.last = replace(self.last, flaw=Reason.UNCLEAR)
            return self.last
        return replace(self.last, evidence=replace(evidence, turned=turned))

    def deserted(self, now: float) -> bool:
        """Whether nothing has happened for a while, beyond what always moves here."""
        return all(now - tracker.stirred_at > DESERTED_SECONDS for tracker in self._trackers.values())

    def measure(self, sighted: FaceInRig) -> Evidence:
        found, networks = sighted.found, self._networks
        picture = LivenessPicture(found.image, found.face)
        in_nir = sighted.in_nir(networks.finder.detector)
        views = sighted.views(in_nir)
        if sighted.spectrum == "nir":
            # People enrolled only by day are compared all the same. Fusion with thermal was trained on daylight.
            views = {"nir": views["nir"], "visible": views["nir"]}
        elif "nir" not in views and not picture.has_colour:
            views["nir"] = views["visible"]
        cues, vectors = side_by_side(
            lambda: self._cues.scores(sighted, picture, in_nir is not None, self._track),
            lambda: networks.experts.describe(views, most_generic=MOST_AT_THE_DOOR) if found.upright else {},
        )
        vouchable = cues["networks"] is not None or cues.get("thermal") is not None
        if vouchable and "nir" in views and views["nir"] is not views["visible"]:
            vectors = of_the_colour_face(networks.bundle.design, vectors)
        dim = bool(networks.liveness) and picture.dim and sighted.spectrum == "visible"
        return Evidence(vectors, cues, zlib.crc32(found.image[::4, ::4, 1].tobytes()), dim, picture.too_near)

    def _follow(self, frame: Frame) -> tuple[FaceInRig | None, Reason | None]:
        """The face and its flaw: in visible light, or in NIR when that shows no face or a badly lit one."""
        sighted, flaw = None, None
        for spectrum, each in frame.spectra.items():
            if spectrum == "thermal":
                continue
            if found := self._trackers[spectrum].follow(each):
                if each.expose_for:
                    each.expose_for(found.face.box)
                sighted = FaceInRig(frame, spectrum, found, self._registration)
                if (flaw := self._flaw(sighted)) not in BADLY_LIT:
                    break
        if all(tracker.sees_nobody for tracker in self._trackers.values()):
            self._cues.learn_scenes(frame)
        return sighted, flaw

    def _number(self, spectrum: Spectrum, now: float) -> None:
        """A face keeps its number when it passes from one camera to the other, as it does again and again at dusk."""
        tracker = self._trackers[spectrum]
        last_spectrum, last_track, seen_at = self._followed
        handed_over = spectrum != last_spectrum
        same = now - seen_at <= LOST_SECONDS if handed_over else tracker.track == last_track
        self._track += not same
        self._maybe_replaced |= tracker.interrupted or handed_over
        self._followed = spectrum, tracker.track, now

    def _flaw(self, sighted: FaceInRig, any_pose: bool = False) -> Reason | None:
        found, heat = sighted.found, sighted.frame.others.get("thermal")
        if not found.dominant:
            return Reason.SEVERAL_FACES
        if heat and thermal.shows_shapes(heat.image) and sighted.expected_in("thermal").width < thermal.LEAST_WIDTH:
            return Reason.TOO_FAR
        least_width = max(self._min_face_width * max(found.image.shape) / REFERENCE_SIDE, LEAST_PIXELS)
        quality = Quality.of(found)
        return quality.flaw(least_width, None) if any_pose else quality.flaw(least_width)
