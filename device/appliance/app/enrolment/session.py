"""Gathering a person's shots from photos, videos or a camera."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from appliance.app.enrolment.guide import PoseGuide, PoseShot
from appliance.app.models.crops import stored
from appliance.arrays import Vectors, pack
from appliance.capture.frame import Frame
from appliance.capture.photos import entries_in, photos_in
from appliance.capture.recording import is_video
from appliance.capture.registration import Registration
from appliance.capture.sources import open_recording, parts_of
from appliance.config.cameras import CameraConfig
from appliance.domain.errors import ApplianceError, Cure
from appliance.domain.kinds import Spectrum
from appliance.domain.reasons import HINTS, Reason
from appliance.domain.shot import NewFace, NewShot, ShotQuality
from appliance.imaging.colour import is_grey
from appliance.recognition.generic_faces import MOST_TO_ENROL
from appliance.recognition.networks import Networks
from appliance.recognition.portrait import Portrait
from appliance.recognition.rig_cues import RigCues
from appliance.recognition.shots import MOST_SHOTS, best_varied, group
from appliance.recognition.spectra import BADLY_LIT, FaceInRig
from appliance.vision.liveness.combine import Liveness
from appliance.vision.liveness.picture import LivenessPicture
from appliance.vision.quality import MOST_TURN, Quality

LEAST_WIDTH = 40
MOST_PHOTO_TURN = 0.6  # Photos cannot be retaken, so all short of a profile are used.
MOST_CANDIDATES = 60  # From one folder or video.
VIDEO_GAP = 0.1
CAMERA_GAP = 0.25
CAMERA_SECONDS = 45.0


@dataclass(frozen=True)
class Candidate:
    """A usable picture of a face, which may be kept as a shot."""

    origin: str
    vectors: Vectors
    quality: Quality
    portrait: Portrait


class EnrolmentSession:
    """Gathers one person's pictures, judges each, and keeps the best as shots."""

    def __init__(
        self, networks: Networks, spectrum: Spectrum = "visible", registration: Registration | None = None
    ) -> None:
        self._networks, self._detector = networks, networks.finder.detector
        if not self._describes(spectrum):
            raise ApplianceError(f"the {networks.bundle.design.name} bundle has no expert for {spectrum} pictures")
        self._spectrum = spectrum
        self._registration = registration or Registration()
        self._shots: list[Candidate] = []
        self.passed_over: dict[str, str] = {}  # The cause, by file.

    def add_path(self, path: Path, forgiving: bool = False) -> None:
        """A path that gives no shot is an error. So is a broken file in a folder, unless `forgiving`."""
        if not path.is_dir() or parts_of(path):
            if flaw := self._add_file(path):
                raise ApplianceError(f"{path}: {flaw}")
            return
        files = photos_in(path) + [entry for entry in entries_in(path) if is_video(entry)]
        before = len(self._shots)
        for file in files[:: max(1, len(files) // MOST_CANDIDATES)]:
            try:
                if flaw := self._add_file(file):
                    self.passed_over[str(file)] = flaw
            except ApplianceError as error:
                if not forgiving:
                    raise
                self.passed_over[str(file)] = str(error).removeprefix(f"{file}: ")
        if len(self._shots) == before:
            causes = [f"{file.name}: {self.passed_over[str(file)]}" for file in files if str(file) in self.passed_over]
            cure = Cure.IMPORT_FOLDERS if not causes and any(map(Path.is_dir, entries_in(path))) else None
            raise ApplianceError(f"{path}: no usable photo ({causes[0] if causes else 'it holds none'})", cure)

    def add_camera(self, frames: Iterable[Frame], say: Callable[[str], None]) -> None:
        """Lead the person through a few poses, and check that they are live."""
        guide, cues, before = PoseGuide(), RigCues(self._networks.liveness), len(self._shots)
        started, taken_at, at_a_camera = None, -np.inf, False
        flaw: Reason | None = Reason.NO_FACE
        for frame in frames:
            started = frame.time if started is None else started
            if guide.done or frame.time - started > CAMERA_SECONDS:
                break
            if frame.time - taken_at >= CAMERA_GAP and not frame.waiting:
                at_a_camera |= frame.live
                seen = self._consider(self._as_enrolled(frame), "the camera", MOST_TURN * 1.5)
                flaw = seen if isinstance(seen, Reason) else None
                if isinstance(seen, FaceInRig):
                    flaw, taken_at = self._pose(seen, guide, cues), frame.time
                say(HINTS[flaw] if flaw else guide.instruction)
        if len(self._shots) - before < 3:
            raise ApplianceError(f"the camera gave too few usable shots: {flaw or 'it stopped too soon'}")
        if refusal := guide.refusal(at_a_camera):
            del self._shots[before:]
            raise ApplianceError(f"the camera: {refusal}")

    def finish(self) -> NewFace:
        design = self._networks.bundle.design
        # A sensor may have dropped out, or a camera turned to night, and only like can be compared with like.
        ((usual, _),) = Counter(frozenset(shot.vectors) for shot in self._shots).most_common(1)
        shots = [shot for shot in self._shots if shot.vectors.keys() == usual]
        for origin in {shot.origin for shot in self._shots} - {shot.origin for shot in shots}:
            self.passed_over[origin] = "holds other spectra than the rest; enrol it on its own"
        grouping = group(design, [shot.vectors for shot in shots])
        own, others = ([shots[index] for index in part] for part in (grouping.kept, grouping.others))
        if not grouping.clear:
            raise ApplianceError(f"{others[0].origin}: shows someone other than {own[0].origin} does")
        for origin in dict.fromkeys(shot.origin for shot in others):
            some = any(shot.origin == origin for shot in own)
            self.passed_over[origin] = "some frames show someone else" if some else "shows someone else"
        if len(own) > MOST_SHOTS:
            chosen = best_varied(design, [shot.vectors for shot in own], [shot.quality.merit for shot in own])
            own = [own[index] for index in chosen]
        return NewFace(bundle=self._networks.bundle.id, shots=tuple(map(_as_shot, own)))

    def _pose(self, sighted: FaceInRig, guide: PoseGuide, cues: RigCues) -> Reason | None:
        """Put the newest candidate to the guide, or take it back if its liveness cannot be judged."""
        picture = LivenessPicture(sighted.found.image, sighted.found.face)
        scores = cues.scores(sighted, picture, bool(sighted.in_nir(self._detector)), track=0)
        if picture.too_near and Liveness(scores).live is False:
            self._shots.pop()
            return Reason.TOO_NEAR
        guide.add(PoseShot(self._shots[-1].quality.turn_right, scores), sighted.frame.time)
        return None

    def _add_file(self, path: Path) -> Reason | None:
        flaws: Counter[Reason | None] = Counter()
        looked_at = -np.inf
        for frame in open_recording(path, self._spectrum, CameraConfig()).frames():
            if frame.time - looked_at >= VIDEO_GAP * 0.99:
                looked_at = frame.time
                seen = self._consider(frame, str(path), MOST_PHOTO_TURN if frame.still else MOST_TURN)
                flaws[seen if isinstance(seen, Reason) else None] += 1
            if flaws[None] == MOST_CANDIDATES:
                break
        # A video of two people is refused even if one of them leans forward for a moment.
        if flaws[Reason.SEVERAL_FACES] > flaws[None]:
            self._shots = [shot for shot in self._shots if shot.origin != str(path)]
            return Reason.SEVERAL_FACES
        return None if flaws[None] else flaws.most_common(1)[0][0]

    def _describes(self, spectrum: Spectrum) -> bool:
        design = self._networks.bundle.design
        return bool(design.matchers_of([expert.name for expert in design.experts if expert.spectra == {spectrum}]))

    def _as_enrolled(self, frame: Frame) -> Frame:
        """A lone camera's frame is NIR if the user says so, or if the camera has turned monochrome for the night."""
        if "nir" in frame.spectra:
            return frame if self._spectrum == "visible" else frame.spectra["nir"]
        night = frame.live and is_grey(frame.image) and self._describes("nir")
        if self._spectrum == "visible" and not night:
            return frame
        return replace(frame, spectrum="nir", others={})

    def _consider(self, frame: Frame, origin: str, most_turn: float) -> FaceInRig | Reason:
        """Take the visible face, or the NIR one where that is missing or badly lit. Gives the face, or its flaw."""
        if frame.spectrum == "nir" and not is_grey(frame.image):
            return Reason.NOT_INFRARED
        seen = self._consider_in(frame.spectrum, frame, origin, most_turn)
        if isinstance(seen, Reason) and seen in (Reason.NO_FACE, *BADLY_LIT) and frame.others.get("nir"):
            return self._consider_in("nir", frame, origin, most_turn)
        return seen

    def _consider_in(self, spectrum: Spectrum, frame: Frame, origin: str, most_turn: float) -> FaceInRig | Reason:
        finder, own = self._networks.finder, frame.spectra[spectrum]
        found = finder.in_photo(own.image) if own.still else finder.in_frame(own.image, LEAST_WIDTH * 0.8)
        if found is None or not found.dominant:
            return Reason.SEVERAL_FACES if found else Reason.NO_FACE
        if own.expose_for:
            own.expose_for(found.face.box)
        quality = Quality.of(found)
        if flaw := quality.flaw(LEAST_WIDTH, most_turn):
            return flaw
        sighted = FaceInRig(frame, spectrum, found, self._registration)
        views = sighted.views(sighted.in_nir(self._detector))
        vectors = self._networks.experts.describe(views, enrolling=True, most_generic=MOST_TO_ENROL)
        if not self._networks.bundle.design.matchers_of(vectors):
            return Reason.UNCLEAR
        self._shots.append(Candidate(origin, vectors, quality, Portrait.of(views, found.face)))
        return sighted


def _as_shot(candidate: Candidate) -> NewShot:
    seen = candidate.quality
    quality = ShotQuality(
        merit=seen.merit, width=seen.width, turn=seen.turn, sharpness=seen.sharpness, brightness=seen.highlight
    )
    return NewShot(vectors=pack(candidate.vectors), crop=stored(candidate.portrait), quality=quality)
