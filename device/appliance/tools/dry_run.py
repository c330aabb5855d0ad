"""What the door would decide about a recording, with no lock, log or lockout."""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from appliance.access.attempt import LEAST_FRAMES
from appliance.access.decision import Decision
from appliance.access.evaluator import AttemptEvaluator
from appliance.app.models.commands import Recognition
from appliance.capture.frame import Source
from appliance.capture.registration import Registration
from appliance.capture.sources import open_recording
from appliance.config.cameras import CameraConfig
from appliance.domain.kinds import Spectrum
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Sighting
from appliance.recognition.networks import Networks
from appliance.recognition.pipeline import FacePipeline
from appliance.recognition.spectra import FaceInRig


class DryRun:
    """Decides on recordings with the daemon's own pipeline and evaluator."""

    def __init__(self, site: Recognition, networks: Networks | None = None) -> None:
        self._site = site
        self._networks = networks or Networks.load(site.bundle)
        self._registration = Registration.load(site.home)

    def verify(self, source: Source, claimed: Person | None = None) -> Decision:
        """The first grant, or else the last refusal. `ms` is the time that this took."""
        started = time.perf_counter()
        decision = self._decide(source, claimed)
        return replace(decision, ms=1000 * (time.perf_counter() - started))

    def verify_file(self, path: Path, spectrum: Spectrum, claimed: Person | None = None) -> tuple[Decision, bool]:
        """As if the door's camera had shown it, and whether it was found to be another camera's instead.

        That is a file which shows an upright face only without the door's turn, such as a phone's video.
        """
        camera = self._site.config.camera
        decision = self.verify(open_recording(path, spectrum, camera), claimed)
        if camera.mounting_of(spectrum).rotate and not (decision.granted or decision.person):
            unturned = self.verify(open_recording(path, spectrum, CameraConfig()), claimed)
            if unturned.granted or unturned.person or (unturned.frames and not decision.frames):
                return unturned, True
        return decision, False

    def _decide(self, source: Source, claimed: Person | None) -> Decision:
        pipeline = FacePipeline(self._networks, self._site.config.recognition.min_face_width, self._registration)
        evaluator = AttemptEvaluator(self._site.gallery, self._site.find, backing_off=False, veto=self._site.veto)
        decisions: list[Decision] = []
        unusable: tuple[FaceInRig, Sighting] | None = None
        flaw, now = Reason.NO_FACE, 0.0
        with closing(source.frames()) as frames:
            for frame in frames:
                now = frame.time
                if claimed and claimed.factors == "credential":
                    return evaluator.claim(claimed, now)[0]
                if claimed and not evaluator.waiting_for_face:
                    decisions += evaluator.expect(claimed, now)
                if sighting := pipeline.look(frame, evaluator.focus):
                    decisions += evaluator.see(sighting)
                    if (sighted := pipeline.sighted) and sighting.flaw:
                        found = sighted.found
                        if not (found.dominant or found.central):
                            flaw = sighting.flaw
                        elif not (unusable and unusable[0].found.face.size > found.face.size):
                            unusable = sighted, sighting
                if grant := next((decision for decision in decisions if decision.granted), None):
                    return grant
        attempts = [decision for decision in decisions + evaluator.finish(now, recording_ended=True) if decision.frames]
        if attempts:
            # The last frames of a recording may begin an attempt that says less than the one before it.
            return next((each for each in reversed(attempts) if each.frames >= LEAST_FRAMES), attempts[-1])
        if unusable is None:
            return Decision(flaw, claimed=claimed)
        if claimed:
            evaluator.expect(claimed, now)
        return evaluator.identify(replace(unusable[1], evidence=pipeline.measure(unusable[0])))
