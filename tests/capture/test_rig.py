"""Several sensors at once: pairing, faults and recovery."""

import gc
import itertools
import json
import os
import threading
import time
import tracemalloc
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest

from appliance.app.door_orders import TakePicture
from appliance.capture import rig as rigs
from appliance.capture.frame import Frame
from appliance.capture.pairing import paired
from appliance.capture.photos import decode, read_photo
from appliance.demo.doorway import at_the_door
from appliance.domain.errors import ApplianceError
from appliance.domain.reasons import Reason
from support.fake_cameras import DRIVERS
from support.recaptures import saved
from support.rig import until as eventually
from support.sites import PATIENCE


class Camera:
    """Does as its `state` says."""

    def __init__(self, spectrum):
        self.spectrum, self.state, self.openings = spectrum, "working", 0

    def frames(self):
        self.openings += 1
        random = np.random.default_rng(0)
        with Path(os.devnull).open():
            while self.state != "unplugged":
                time.sleep(0.002)
                if self.state != "stalled":
                    noise = random.integers(0, 9, (120, 160, 3), np.uint8)
                    yield Frame(noise * 0 if self.state == "blank" else noise + 99, time.monotonic(), self.spectrum)
        raise ApplianceError("it is unplugged")


@pytest.fixture
def cameras():
    return {spectrum: Camera(spectrum) for spectrum in ("visible", "nir", "thermal")}


@pytest.fixture
def rig(cameras, monkeypatch):
    for name, value in {"STALL_SECONDS": 0.3, "USELESS_SECONDS": 0.1, "BACK_OFF": (0.01,)}.items():
        monkeypatch.setattr(rigs, name, value)
    with closing(rigs.Rig(cameras)) as rig:
        until(rig, lambda frame: len(frame.spectra) == 3)
        yield rig


def until(rig, wanted):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if (frame := rig.next(0.05)) and wanted(frame):
            return frame
    pytest.fail(f"no such frame came: {rig.health}")


@pytest.mark.parametrize(
    ("spectrum", "state", "word"),
    [
        ("thermal", "blank", "frozen"),
        ("thermal", "stalled", "stalled"),
        ("nir", "unplugged", "unplugged"),
        ("nir", "blank", "black"),
        ("visible", "blank", "black"),
    ],
)
def test_one_faulty_sensor_is_reported_and_the_others_go_on(spectrum, state, word, rig, cameras):
    cameras[spectrum].state = state
    others = cameras.keys() - {spectrum}
    frame = until(rig, lambda frame: word in (rig.health[spectrum] or "") and frame.spectra.keys() == others)
    assert frame.others[spectrum] is None
    until(rig, lambda _: state == "stalled" or cameras[spectrum].openings > 1)
    cameras[spectrum].state = "working"
    until(rig, lambda frame: len(frame.spectra) == 3 and not any(rig.health.values()))


def test_a_rig_stuck_in_its_drivers_gives_up_so_that_its_process_is_replaced(rig, cameras, monkeypatch):
    monkeypatch.setattr(rigs, "STUCK_SECONDS", 0.3)
    cameras["visible"].state = cameras["nir"].state = "stalled"
    with pytest.raises(ApplianceError, match="stalled"):
        until(rig, lambda _: False)
    cameras["visible"].state = cameras["nir"].state = "working"


def test_a_slow_reader_gets_the_newest_frame(rig):
    time.sleep(0.3)
    late = time.monotonic()
    while rig._leads[0].newest.time < late:
        time.sleep(0.01)
    assert rig.next(PATIENCE).time >= late


def test_frames_and_reopenings_leak_nothing(rig, cameras):
    def soak(openings):
        cameras["nir"].state = "unplugged"
        until(rig, lambda _: cameras["nir"].openings > openings)
        cameras["nir"].state = "working"
        until(rig, lambda frame: len(frame.spectra) == 3 and not rig.health["nir"])
        gc.collect()
        return tracemalloc.get_traced_memory()[0], threading.active_count(), len(list(Path("/dev/fd").iterdir()))

    tracemalloc.start()
    try:
        before, after = soak(5), soak(80)
    finally:
        tracemalloc.stop()
    assert (np.subtract(after, before) <= (1_000_000, 0, 2)).all()


@pytest.mark.parametrize(
    ("age", "used", "waiting"), [(0.1, True, False), (-0.1, True, False), (0.9, False, True), (5, False, False)]
)
def test_a_stale_frame_is_not_paired_and_a_shutter_is_waited_for(age, used, waiting):
    frame = paired(Frame(np.zeros(1), 10), {"thermal": Frame(np.zeros(1), 10 - age, "thermal")})
    assert ("thermal" in frame.spectra, frame.waiting) == (used, waiting)


def show(picture, path):
    cv2.imwrite(str(path.with_name("next.png")), picture)
    path.with_name("next.png").replace(path)


def a_step_back(photo):
    wider = cv2.copyMakeBorder(at_the_door(read_photo(photo)), 48, 48, 42, 42, cv2.BORDER_REPLICATE)
    return cv2.resize(wider, (280, 320), interpolation=cv2.INTER_AREA)


@contextmanager
def turning_the_head(photos, *files):
    """Shows a face that looks ahead, to one side and to the other, again and again."""
    ahead, aside = (a_step_back(photos[index]) for index in (2, 4))
    done = threading.Event()

    def turn():
        for picture in itertools.cycle((ahead, aside, ahead, aside[:, ::-1])):
            for file in files:
                show(picture, file)
            if done.wait(0.3):
                break
        for file in files:
            show(ahead, file)

    for file in files:
        show(ahead, file)
    thread = threading.Thread(target=turn)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_daemon_enrols_and_matches_in_the_dark_and_logs_each_sensor(site, orl, tmp_path):
    face = a_step_back(orl["s26"][2])
    files = {name: tmp_path / f"{name}.png" for name in ("day", "noir")}
    show((face * (0.7, 0.8, 1)).astype(np.uint8), files["day"])
    show(face, files["noir"])
    size = "width = 280\nheight = 320"
    site.configure(f'[camera]\nsource = "picamera2:day"\n{size}\n[camera.nir]\nsource = "picamera2:noir"\n{size}')
    with site.running(PYTHONPATH=DRIVERS, FAKE_PI_CAMERAS=json.dumps(files, default=str)) as daemon:
        daemon.wait_for("sensor", spectrum="nir", state="ready")
        with turning_the_head(orl["s26"], *files.values()):
            site.enroll("six", "--card", "6")
        with site.client() as client:
            # The head was still turning a moment ago, and such a frame may yet be on its way.
            picture = eventually(lambda: (got := client.send(TakePicture())).others.get("nir") and not got.flaw and got)
        assert picture.others["nir"].box == pytest.approx(picture.box)
        assert decode(picture.others["nir"].jpeg).shape == face.shape
        libraries = Path(f"/proc/{daemon.process.pid}/maps").read_text()
        assert not [name for name in ("/cv2/", "/av/", "/onnxruntime/") if name in libraries]

        show(face * 0, files["day"])
        assert "black" in daemon.wait_for("sensor", spectrum="visible", state="fault")["reason"]
        site("present", "--card", "6", status=0)
        assert daemon.wait_for("decision", granted=True, live=None)["scores"]["sface_nir"] > 0.6
        files["noir"].unlink()
        assert "cable" in daemon.wait_for("sensor", spectrum="nir", state="fault")["reason"]
        daemon.wait_for("vision", state="fault")
    faults = [
        entry["spectrum"] for entry in site.json("log") if (entry["event"], entry.get("state")) == ("sensor", "fault")
    ]
    assert set(faults) == {"visible", "nir"}
    assert set(site.json("people", "list")[0]["spectra"]) == {"visible", "nir"}


def test_a_camera_that_turns_monochrome_enrols_and_matches_in_nir(site, orl, tmp_path):
    frames = saved(tmp_path / "night", map(a_step_back, orl["s26"]))
    site.configure('[camera]\nsource = "picamera2"\nwidth = 280\nheight = 320')
    camera = {"PYTHONPATH": DRIVERS, "FAKE_PI_CAMERAS": json.dumps({"door": str(tmp_path / "door.png")})}
    with turning_the_head(orl["s26"], tmp_path / "door.png"):
        site("enroll", "six", "--consent", "for a test", status=0, **camera)
    assert site.json("people", "list")[0]["spectra"] == ["nir"]
    (line,) = site.json("verify", frames, status=1)
    assert (line["person"], line["reason"], "sface_nir" in line["scores"]) == ("six", Reason.NO_LIVENESS, True)
