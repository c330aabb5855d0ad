"""The door's cameras, for a command: borrowed from the daemon when that owns them."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from appliance.app.client import Client
from appliance.app.door_orders import TakePicture
from appliance.app.fleet.orders import GetDoorRegistration, TakeDoorPicture, other_door
from appliance.app.running_door import Picture
from appliance.capture.choice import CameraChoice
from appliance.capture.feed import Feed
from appliance.capture.frame import Frame
from appliance.capture.photos import decode
from appliance.capture.recording import Replay
from appliance.capture.registration import Registration
from appliance.capture.rig import Rig
from appliance.capture.sources import cameras_of, open_recording
from appliance.domain.camera_names import HAS_NO_CAMERA, NO_CAMERA, STARTING
from appliance.domain.errors import Unavailable

POLL_SECONDS = 0.25


def door_frames(
    client: Client, camera: str | None, paced: bool = True, door: str | None = None
) -> Generator[Frame, None, None]:
    """A `camera` is used on its own, in place of the door's rig. Unless `paced`, a recording gives all its frames.

    At a head, `door` names the door whose rig is meant.
    """
    if door := other_door(client, door):
        while True:
            yield _frame(client.send(TakeDoorPicture(door=door)))
    if not camera and client.daemon_running():
        while True:
            yield _frame(client.send(TakePicture()))
    config = client.site.config()
    choice, settings = CameraChoice.of(config, camera), config.camera.alone() if camera else config.camera
    if choice.source == NO_CAMERA:
        raise Unavailable(HAS_NO_CAMERA)
    if choice.live:
        with closing(Rig(cameras_of(settings, choice.source, client.site.home))) as rig:
            yield from _until_blind(rig)
    else:
        recording = open_recording(Path(choice.source), settings.spectrum, config.camera, alone=bool(camera))
        yield from (Feed(Replay(recording)) if paced else recording).frames()


def door_registration(client: Client, door: str | None = None) -> Registration:
    if door := other_door(client, door):
        return Registration.model_validate_json(client.send(GetDoorRegistration(door=door)))
    return Registration.load(client.site.home)


def _until_blind(rig: Rig) -> Iterator[Frame]:
    while True:
        if frame := rig.next(POLL_SECONDS):
            yield frame
        elif (cause := rig.blind) and cause != STARTING:
            raise Unavailable(cause)


def _frame(picture: Picture) -> Frame:
    frame = Frame(decode(picture.temperatures or picture.jpeg), picture.time, picture.spectrum)
    others = {spectrum: _frame(other) if other else None for spectrum, other in picture.others.items()}
    return replace(frame, others=others, waiting=picture.waiting, live=picture.live)
