"""Collecting one person's part of a paired data set, in the layout that training reads."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from appliance.app.enrolment.session import CAMERA_GAP, CAMERA_SECONDS, LEAST_WIDTH
from appliance.arrays import Floats, Pixels
from appliance.capture.frame import Frame
from appliance.capture.registration import Registration
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import SPECTRA, Spectrum
from appliance.domain.reasons import HINTS, Reason
from appliance.files import write_whole
from appliance.imaging.align import warp
from appliance.recognition.spectra import FaceInRig
from appliance.vision.finder import FaceFinder
from appliance.vision.liveness.thermal import shows_shapes
from appliance.vision.quality import MOST_TURN, Quality

LIGHTS = {"frontal": "from the front", "left": "from the left only", "right": "from the right only"}
SIDE = 256  # Of a saved picture: the face and as much again around it, and nobody who stands behind.
MOST_NAME_BYTES = 255


class Recorder:
    """Records one person in every spectrum, for a data set.

    Nothing is written before `save`, so a session that is broken off leaves nothing behind.
    """

    def __init__(self, finder: FaceFinder, registration: Registration, root: Path, name: str) -> None:
        if "/" in name or name.startswith(".") or name.casefold() in SPECTRA or len(name.encode()) > MOST_NAME_BYTES:
            raise ApplianceError(f"{name!r} cannot name a person's folder; choose another name or a number")
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._finder, self._registration, self._folder = finder, registration, root / name
        self._files: dict[str, bytes] = {}
        self.moments = 0

    def take(
        self, frames: Iterator[Frame], light: str, glasses: bool, shots: int, guide: Callable[[str], None]
    ) -> None:
        started, taken_at, cause = None, -np.inf, "the camera stopped too soon"
        for frame in frames:
            started = frame.time if started is None else started
            if frame.time - started > CAMERA_SECONDS:
                break
            if frame.time - taken_at < CAMERA_GAP or frame.waiting:
                continue
            pictures = self._pictures(frame)
            if isinstance(pictures, str):
                guide(cause := pictures)
                continue
            self.moments, taken_at, shots = self.moments + 1, frame.time, shots - 1
            for spectrum, picture in pictures.items():
                name = f"{self.moments:03} {light} {'glasses' if glasses else 'no-glasses'} {spectrum}.png"
                self._files[name] = cv2.imencode(".png", picture)[1].tobytes()
            if not shots:
                return
            guide("look at the camera, and move a little")
        raise ApplianceError(f"too few shots with the light {LIGHTS[light]}, so nothing was saved: {cause}")

    def save(self, consent: str) -> Path:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        session = next(path for number in count(1) if not (path := self._folder / f"{number:02}").exists())
        session.mkdir(mode=0o700)
        note = f"{datetime.now().astimezone().isoformat(timespec='seconds')}\n{consent}\n"
        for name, content in {"consent.txt": note.encode(), **self._files}.items():
            write_whole(session / name, content)
        return session

    def _pictures(self, frame: Frame) -> dict[Spectrum, Pixels] | str:
        """The same square around the face in each spectrum, or else what is in the way."""
        if silent := [spectrum for spectrum, other in frame.others.items() if other is None]:
            return f"the {silent[0]} camera gives no picture"
        found = self._finder.in_frame(frame.image, LEAST_WIDTH * 0.8)
        if found is None or not found.dominant:
            return HINTS[Reason.SEVERAL_FACES if found else Reason.NO_FACE]
        if flaw := Quality.of(found).flaw(LEAST_WIDTH, MOST_TURN * 1.5):
            return HINTS[flaw]
        sighted = FaceInRig(frame, frame.spectrum, found, self._registration)
        if "nir" in frame.spectra and not sighted.in_nir(self._finder.detector):
            return "the nir camera sees no face there: come closer, or run `appliance calibrate`"
        scale = SIDE / 2 / found.face.size
        square = np.column_stack([np.eye(2) * scale, SIDE / 2 - found.face.centre * scale])
        return {
            spectrum: warp(each.image, square @ _inverse(sighted.matrix_to(spectrum)), (SIDE, SIDE))
            for spectrum, each in frame.spectra.items()
            if shows_shapes(each.image)
        }


def _inverse(matrix: Floats) -> Floats:
    return np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))
