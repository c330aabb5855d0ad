"""Gathering a person's shots from photos, videos or a camera."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from appliance.arrays import Pixels, Vectors
from appliance.capture.frame import Frame
from appliance.capture.photos import entries_in, photos_in, read_photo
from appliance.capture.recording import Recording, is_video
from appliance.errors import ApplianceError
from appliance.kinds import Spectrum
from appliance.reasons import HINTS, Reason
from appliance.recognition.experts import View
from appliance.recognition.networks import Networks
from appliance.recognition.portrait import Portrait
from appliance.recognition.scoring import summed
from appliance.recognition.shots import MOST_SHOTS, best_varied, group
from appliance.service.people import Biometric
from appliance.service.registry import pack
from appliance.store.biometrics import Crop
from appliance.vision.finder import Found
from appliance.vision.quality import MOST_TURN, Quality

LEAST_WIDTH = 40
MOST_PHOTO_TURN = 0.6  # Photos cannot be retaken, so all short of a profile are used.
MOST_CANDIDATES = 60  # From one folder or video.
VIDEO_GAP = 0.1
CAMERA_GAP = 0.25
CAMERA_SECONDS = 45.0
POSES = (
    "look at the camera",
    "turn a little to the left",
    "turn a little to the right",
    "look ahead and smile",
)
SHOTS_PER_POSE = 4


@dataclass(frozen=True)
class Shot:
    origin: str
    vectors: Vectors
    merit: float
    portrait: Portrait


class Sitting:
    """One person's candidate shots."""

    def __init__(self, networks: Networks, spectrum: Spectrum = "visible") -> None:
        design = networks.bundle.design
        if not design.matchers_of([expert.name for expert in design.experts if expert.spectra == {spectrum}]):
            raise ApplianceError(f"the {design.name} bundle has no expert for {spectrum} pictures")
        self._networks = networks
        self._spectrum = spectrum
        self._shots: list[Shot] = []
        self.passed_over: dict[str, str] = {}  # The cause, by file.

    def add_path(self, path: Path, forgiving: bool = False) -> None:
        """A path that gives no shot is an error. So is a broken file in a folder, unless `forgiving`."""
        if not path.is_dir():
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
            raise ApplianceError(f"{path}: no usable photo ({causes[0] if causes else 'the folder holds none'})")

    def add_camera(self, frames: Iterable[Frame], guide: Callable[[str], None]) -> None:
        """Lead the person through a few poses."""
        started, taken, taken_at = None, 0, -np.inf
        flaw: Reason | None = Reason.NO_FACE
        for frame in frames:
            started = frame.time if started is None else started
            if taken == SHOTS_PER_POSE * len(POSES) or frame.time - started > CAMERA_SECONDS:
                break
            if frame.time - taken_at >= CAMERA_GAP:
                pose = POSES[taken // SHOTS_PER_POSE]
                flaw = self._consider(self._in_frame(frame.image), "the camera", MOST_TURN * 1.5)
                guide(HINTS[flaw] if flaw else pose)
                if not flaw:
                    taken, taken_at = taken + 1, frame.time
        if taken < 3:
            raise ApplianceError(f"the camera gave too few usable shots: {flaw or 'it stopped too soon'}")

    def finish(self, bundle: str) -> Biometric:
        design = self._networks.bundle.design
        grouping = group(design, [shot.vectors for shot in self._shots])
        own, others = ([self._shots[index] for index in part] for part in (grouping.kept, grouping.others))
        if not grouping.clear:
            raise ApplianceError(f"{others[0].origin}: shows someone other than {own[0].origin} does")
        for origin in dict.fromkeys(shot.origin for shot in others):
            some = any(shot.origin == origin for shot in own)
            self.passed_over[origin] = "some frames show someone else" if some else "shows someone else"
        if len(own) > MOST_SHOTS:
            chosen = best_varied(design, [shot.vectors for shot in own], [shot.merit for shot in own])
            own = [own[index] for index in chosen]
        return Biometric(
            bundle=bundle,
            spectra=tuple(dict.fromkeys(spectrum for shot in own for spectrum in shot.portrait.pictures)),
            template=pack(summed([shot.vectors for shot in own])),
            crops=tuple(_crop(shot.portrait) for shot in own),
        )

    def _add_file(self, path: Path) -> Reason | None:
        if not is_video(path):
            return self._consider(self._networks.finder.in_photo(read_photo(path)), str(path), MOST_PHOTO_TURN)
        flaws: Counter[Reason | None] = Counter()
        looked_at = -np.inf
        for frame in Recording(path).frames():
            if frame.time - looked_at >= VIDEO_GAP * 0.99:
                looked_at = frame.time
                flaws[self._consider(self._in_frame(frame.image), str(path), MOST_TURN)] += 1
            if flaws[None] == MOST_CANDIDATES:
                break
        # A video of two people is refused even if one of them leans forward for a moment.
        if flaws[Reason.SEVERAL_FACES] > flaws[None]:
            self._shots = [shot for shot in self._shots if shot.origin != str(path)]
            return Reason.SEVERAL_FACES
        return None if flaws[None] else flaws.most_common(1)[0][0]

    def _in_frame(self, image: Pixels) -> Found | None:
        return self._networks.finder.in_frame(image, LEAST_WIDTH * 0.8)

    def _consider(self, found: Found | None, origin: str, most_turn: float) -> Reason | None:
        if found is None or not found.dominant:
            return Reason.SEVERAL_FACES if found else Reason.NO_FACE
        quality = Quality.of(found)
        if flaw := quality.flaw(LEAST_WIDTH, most_turn):
            return flaw
        views = {self._spectrum: View(found.image, found.face.landmarks)}
        vectors = self._networks.experts.describe(views)
        if not self._networks.bundle.design.matchers_of(vectors):
            return Reason.NO_FACE
        self._shots.append(Shot(origin, vectors, quality.merit, Portrait.of(views, found.face)))
        return None


def _crop(portrait: Portrait) -> Crop:
    return Crop(pictures=portrait.pictures, box=portrait.face.box.tolist(), landmarks=portrait.face.landmarks.tolist())
