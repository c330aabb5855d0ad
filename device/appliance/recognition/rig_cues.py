"""The liveness cues of all a rig's sensors, for the door and for enrolment at the camera."""

from collections.abc import Sequence
from math import inf

from appliance.capture.frame import Frame
from appliance.recognition.spectra import FaceInRig
from appliance.vision.liveness import thermal
from appliance.vision.liveness.camera_cues import CameraCues
from appliance.vision.liveness.combine import FIRM, Scores
from appliance.vision.liveness.minifasnet import LivenessNetwork
from appliance.vision.liveness.nir import nir_score
from appliance.vision.liveness.picture import LivenessPicture
from appliance.vision.liveness.scene import LOOK_SECONDS


class RigCues:
    """Scores a face by the cues of the camera that found it, and by the other sensors."""

    def __init__(self, networks: Sequence[LivenessNetwork]) -> None:
        self._cameras = {spectrum: CameraCues(networks) for spectrum in ("visible", "nir")}
        self._learnt_at = dict.fromkeys(self._cameras, -inf)

    def learn_scenes(self, frame: Frame) -> None:
        """Take in a frame with nobody in it."""
        for spectrum, each in frame.spectra.items():
            # Asking for the picture is what costs, so it is asked for only when the scene will take it.
            if spectrum in self._cameras and not each.still and frame.time - self._learnt_at[spectrum] >= LOOK_SECONDS:
                self._learnt_at[spectrum] = frame.time
                self._cameras[spectrum].learn_scene(each.image, frame.time)

    def scores(self, sighted: FaceInRig, picture: LivenessPicture, shows_in_nir: bool, track: int) -> Scores:
        frame = sighted.frame
        camera = self._cameras[sighted.spectrum]
        scores = camera.scores(picture, track, frame.time, in_colour=sighted.spectrum == "visible")
        # Covering or unplugging a sensor must not be a way around it.
        blinded = not all(frame.others.values())
        if "nir" in frame.others:
            scores["nir"] = nir_score(shows_in_nir) if frame.others["nir"] else None
        if "thermal" in frame.others:
            heat = frame.others["thermal"]
            warmth = thermal.warmth(heat.image, sighted.expected_in("thermal")) if heat else thermal.Warmth.UNSURE
            scores["thermal"] = thermal.SCORES.get(warmth)
            blinded |= warmth is thermal.Warmth.UNSURE
            if warmth is thermal.Warmth.FACE and (scores["texture"] or 0) > FIRM:
                scores["texture"] = None  # It doubts some real faces in infrared, and thermal is the better judge.
        if blinded and (scores["networks"] or 0) > 0:
            scores["networks"] = None
        return scores
