"""The child process that owns the cameras and the networks. It holds no key and no template."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from multiprocessing.connection import Connection
from pathlib import Path

from appliance.app.running_door import Picture
from appliance.capture.feed import Feed
from appliance.capture.frame import Frame
from appliance.capture.photos import encode, thumbnail
from appliance.capture.qr import QrReader
from appliance.capture.recording import Replay
from appliance.capture.registration import Registration
from appliance.capture.rig import Rig
from appliance.capture.sources import cameras_of, open_recording
from appliance.capture.thermal import viewable
from appliance.daemon.vision_messages import Ask, Ended, Fault, Report, Setup, Snapshot
from appliance.domain.errors import ApplianceError
from appliance.recognition.bundle import REINSTALL, Bundle
from appliance.recognition.evidence import Sighting
from appliance.recognition.networks import Networks
from appliance.recognition.pipeline import FacePipeline

HEARTBEAT_SECONDS = 0.25
DESERTED_PAUSE_SECONDS = 0.1  # Waking for every frame costs more than comparing it.
SNAPSHOT_SECONDS, DESERTED_SNAPSHOT_SECONDS = 0.3, 1.0


def serve(parent: Connection) -> None:
    """Answer each `Ask` with one `Report`."""
    setup: Setup = parent.recv()
    try:
        if (networks := _networks(setup, parent)) is None:
            return
        registration = Registration.load(setup.bundle.parent)
        pipeline = FacePipeline(networks, setup.config.recognition.min_face_width, registration)
        frames, rig = _open(setup)
        frames, codes, last = _paced(frames, pipeline), QrReader(), None
        while answer := _report(ask := parent.recv(), pipeline, codes, frames, rig):
            report, frame = answer
            parent.send(report)
            if ask.snapshots and frame and (snapshot := _snapshot(frame, report.sighting, pipeline, last)):
                parent.send(last := snapshot)
        parent.send(Ended())
    except ApplianceError as error:
        parent.send(Fault(str(error), error.cure))


def _networks(setup: Setup, parent: Connection) -> Networks | None:
    """With a damaged bundle a live camera is tried again later, and a recording is played unseen while cards go on."""
    try:
        return Networks.load(Bundle.open(setup.bundle, REINSTALL))
    except ApplianceError as error:
        if setup.camera.live:
            raise
        for _ in _open(setup)[0]:
            parent.recv()
            parent.send(Report(None, blind=str(error)))
    parent.recv()
    parent.send(Ended())
    return None


def _open(setup: Setup) -> tuple[Iterator[Frame | None], Rig | None]:
    settings, source = setup.config.camera, setup.camera.source
    if setup.camera.live:
        rig = Rig(cameras_of(settings, source, setup.bundle.parent))
        return map(rig.next, repeat(HEARTBEAT_SECONDS)), rig
    return Feed(Replay(open_recording(Path(source), settings.spectrum, settings))).frames(), None


def _paced(frames: Iterator[Frame | None], pipeline: FacePipeline) -> Iterator[Frame | None]:
    """Only some, while the doorway is deserted."""
    for frame in frames:
        yield frame
        if frame and pipeline.deserted(frame.time):
            time.sleep(DESERTED_PAUSE_SECONDS)


def _report(
    ask: Ask, pipeline: FacePipeline, codes: QrReader, frames: Iterator[Frame | None], rig: Rig | None
) -> tuple[Report, Frame | None] | None:
    due = time.monotonic() + HEARTBEAT_SECONDS
    for frame in frames:
        sighting = pipeline.look(frame, ask.focus) if frame else None
        picture = _picture(frame, pipeline) if frame and ask.picture else None
        code = codes.read(frame, pipeline.deserted(frame.time)) if frame and ask.qr_code else None
        # An empty scene wakes the parent only for the heartbeat.
        if picture or code or (sighting and sighting.track) or time.monotonic() >= due:
            blind, sensors = (rig.blind, rig.health) if rig else (None, {})
            return Report(sighting, picture, blind, sensors, code), frame
    return None


def _snapshot(
    frame: Frame, sighting: Sighting | None, pipeline: FacePipeline, last: Snapshot | None
) -> Snapshot | None:
    """A few a second, and one at once when a face is new or is first measured."""
    track, measured = (sighting.track, bool(sighting.evidence)) if sighting else (pipeline.last.track, False)
    gap = DESERTED_SNAPSHOT_SECONDS if pipeline.deserted(frame.time) else SNAPSHOT_SECONDS
    if last and track == last.track and measured <= last.measured and time.monotonic() - last.time < gap:
        return None
    shown = frame.spectra.get(pipeline.sighted.spectrum, frame) if pipeline.sighted else frame
    return Snapshot(thumbnail(viewable(shown)), track, measured)


def _picture(frame: Frame, pipeline: FacePipeline) -> Picture:
    sighted = pipeline.sighted
    face = sighted.expected_in(frame.spectrum) if sighted and frame.spectrum in sighted.frame.spectra else None
    return Picture(
        jpeg=encode(viewable(frame)),
        time=frame.time,
        spectrum=frame.spectrum,
        box=face.box.tolist() if face else None,
        flaw=pipeline.last.flaw,
        temperatures=encode(frame.image) if frame.spectrum == "thermal" else None,
        others={spectrum: _picture(other, pipeline) if other else None for spectrum, other in frame.others.items()},
        waiting=frame.waiting,
        live=frame.live,
    )


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
