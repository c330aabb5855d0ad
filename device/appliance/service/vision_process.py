"""The child process that owns the cameras and the networks. It holds no key and no template."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

from appliance.capture.feed import Feed, open_source
from appliance.capture.frame import Frame
from appliance.capture.photos import encode
from appliance.errors import ApplianceError
from appliance.recognition.bundle import Bundle
from appliance.recognition.networks import Networks
from appliance.recognition.watcher import Watcher
from appliance.service.vision_messages import Ask, Ended, Fault, Picture, Report, Setup

HEARTBEAT_SECONDS = 0.25


def serve(parent: Connection) -> None:
    """Answer each `Ask` with one `Report`."""
    setup: Setup = parent.recv()
    try:
        watcher = Watcher(Networks.load(Bundle.open(setup.bundle)), setup.config.recognition.min_face_width)
        frames = Feed(open_source(setup.camera.source)).frames()
        while report := _report(parent.recv(), watcher, frames):
            parent.send(report)
        parent.send(Ended())
    except ApplianceError as error:
        parent.send(Fault(str(error)))


def _report(ask: Ask, watcher: Watcher, frames: Iterator[Frame]) -> Report | None:
    due = time.monotonic() + HEARTBEAT_SECONDS
    for frame in frames:
        sighting = watcher.look(frame, ask.focus)
        if ask.picture:
            return Report(sighting, Picture(jpeg=encode(frame.image), time=frame.time, spectrum=frame.spectrum))
        # An empty scene wakes the parent only for the heartbeat.
        if (sighting and sighting.track) or time.monotonic() >= due:
            return Report(sighting)
    return None


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
