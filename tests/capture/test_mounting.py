"""Cameras that are turned, cropped, squeezed or absent."""

import threading
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from appliance.access.decision import Decision
from appliance.app.decision_event import decision_event
from appliance.app.door_orders import GetStatus, Swipe, TakePicture
from appliance.app.enrolment.reader import FaceReader
from appliance.app.models.commands import GetRecognition
from appliance.capture.frame import Frame
from appliance.capture.mounting import Mounted
from appliance.capture.recording import Recording
from appliance.config.cameras import CameraConfig, Mounting
from appliance.daemon.daemon import Daemon
from appliance.domain.errors import ApplianceError
from appliance.domain.event import Event, EventKind
from appliance.domain.reasons import Reason
from appliance.tools.doctor import Doctor
from appliance.tools.dry_run import DryRun
from appliance.tools.picture_check import check_picture
from support.doorstep import Doorstep
from support.rig import until


def filmed(clip, folder, rotate):
    """As a camera that needs this turn would have seen it."""
    folder.mkdir()
    for index, frame in enumerate(islice(Recording(clip).frames(), 0, None, 3)):
        cv2.imwrite(str(folder / f"{index:03}.jpg"), np.rot90(frame.image, rotate // 90))
    return folder


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_a_picture_is_put_right_and_the_camera_still_meters_the_face(rotate):
    scene, boxes = np.zeros((200, 400, 3), np.uint8), []
    scene[40:80, 120:160] = 255
    own = cv2.resize(np.ascontiguousarray(np.rot90(scene, rotate // 90)), None, fx=0.5, fy=1)
    camera = SimpleNamespace(frames=lambda: (Frame(own, 0, expose_for=boxes.append) for _ in range(1)))
    mounting = Mounting(rotate=rotate, aspect="1:2" if rotate % 180 else "2:1", crop={"left": 0.25, "bottom": 0.5})
    (frame,) = Mounted(camera, mounting).frames()
    assert np.array_equal(frame.image > 127, scene[:100, 100:] > 127)
    frame.expose_for(np.array([20, 40, 40, 40]))
    assert boxes[0].tolist() == pytest.approx(cv2.boundingRect(own[..., 0]))


def test_a_sideways_camera_works_everywhere_with_the_setting_that_doctor_gives(household, data, tmp_path):
    upright = data / "clips/a/2.mkv"
    sideways = filmed(upright, tmp_path / "sideways", 90)

    def verified(path):
        with household.client() as client:
            decision, foreign = DryRun(client.send(GetRecognition())).verify_file(path, "visible")
        return decision.granted, foreign

    def cure():
        with household.client() as client:
            return next(each.cure for each in Doctor(client, str(sideways)).examine() if each.check == "picture")

    assert "rotate = 90 under [camera]" in cure()
    household.configure("camera.rotate = 90")
    assert cure() is None
    assert (verified(sideways), verified(upright)) == ((True, False), (True, True))
    with household.client() as client:
        assert FaceReader(client).from_camera(lambda _: None, str(sideways)).face.shots
    with household.running("--camera", sideways) as daemon:
        daemon.wait_for("decision", granted=True, person="a")


@pytest.mark.parametrize(
    ("change", "rotate", "said"),
    [
        (lambda image: np.rot90(image, 2), 0, "rotate = 180"),
        (lambda image: np.rot90(image, 3), 0, "rotate = 270"),
        (lambda image: np.rot90(image, 3), 90, "rotate = 0"),
        (lambda image: image // 16, 0, "[camera.nir]"),
        (lambda image: cv2.transform(image, np.diag([1, 0.5, 1])), 0, "tuning"),
    ],
)
def test_doctor_gives_the_setting_for_a_bad_picture(change, rotate, said, standard, data):
    image = np.ascontiguousarray(change(next(Recording(data / "clips/a/2.mkv").frames()).image))
    assert said in str(check_picture([Frame(image, 0)], standard.finder, CameraConfig(rotate=rotate)))


def test_a_door_with_no_camera_opens_for_cards_and_has_no_fault(office):
    office.add("Ann", "1")
    office.configure('camera.source = "none"')
    events = []
    with Daemon(office.folder, None, [events.append]) as daemon:
        running = threading.Thread(target=daemon.run)
        running.start()
        try:
            until(lambda: events)
            office.send(Swipe(card="1"))
            until(lambda: any(event.granted for event in events))
            assert office.send(GetStatus()).cameras_ready
            with pytest.raises(ApplianceError, match="no camera"):
                office.send(TakePicture())
            with office.client() as client:
                assert not [each for each in Doctor(client, None).examine() if each.check == "camera" and each.cure]
        finally:
            daemon.stop()
            running.join()


def test_doctor_remembers_a_face_that_was_not_upright_until_a_restart(office, hall):
    office.configure(f'camera.source = "{hall}"')
    cures = []
    for event in (decision_event(Decision(Reason.NOT_UPRIGHT), "camera"), Event(kind=EventKind.STARTED)):
        with closing(Doorstep(office)) as door:
            door.writer.record(event)
        with office.client() as client:
            cures += [each.cure for each in Doctor(client, None).examine() if each.check == "picture"]
    assert "rotate" in cures[0]
    assert cures[1] is None
