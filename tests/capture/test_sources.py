"""Every kind of camera, against a fake of its library."""

import sys
import tomllib
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from appliance.capture import attached, infrared, picamera, thermal
from appliance.capture.frame import Frame
from appliance.capture.recording import Recording
from appliance.capture.sources import cameras_of
from appliance.cli.models import init
from appliance.config.cameras import CameraConfig
from appliance.domain.camera_names import label
from appliance.domain.errors import ApplianceError
from support import fake_cameras as fakes
from support.camera_drivers.picamera2 import IMX219, IMX708
from support.sites import Site

DEVICE = "/dev/v4l/by-path/usb-0:1:1.0-video-index0"
RED = np.full((480, 640, 3), (20, 20, 220), np.uint8)
COLOURS = np.hstack([RED[:, :200], RED[:, :200, ::-1], RED[:, :240, (0, 2, 1)]])


def ramp(height, width):
    return np.linspace(-20, 45, height * width).reshape(height, width)


def frames_of(spectrum="visible", **settings):
    config = CameraConfig(**(settings if spectrum == "visible" else {spectrum: settings}))
    return cameras_of(config, config.source)[spectrum].frames()


def usb(device, spectrum="visible", **settings):
    def plug(monkeypatch):
        fakes.plug_usb(monkeypatch, {DEVICE: device})
        return frames_of(spectrum, source=DEVICE, **settings), lambda: device.is_open

    return plug


def pi(spectrum):
    def plug(monkeypatch):
        library = fakes.plug_pi(monkeypatch, {"/base/a": [RED // 2, RED // 4], "/base/b": [RED, RED // 2]})
        return frames_of(spectrum, source="picamera2:/base/b"), lambda: library.last.is_open

    return plug


def mlx(monkeypatch):
    fakes.plug_mlx(monkeypatch, [ramp(24, 32)] * 2)
    return frames_of("thermal", model="mlx90640"), bool


def greys(*levels):
    return fakes.Usb({"GREY": [np.full((360, 640), level, np.uint8) for level in levels]}, (640, 360))


SOURCES = {
    "usb": ("visible", usb(fakes.colour_webcam([RED, RED]))),
    "pi": ("visible", pi("visible")),
    "noir": ("nir", pi("nir")),
    "steady": ("nir", usb(greys(80, 80), "nir")),
    "strobe": ("nir", usb(greys(30, 110, 30, 110), "nir", strobe=True)),
    "lepton": ("thermal", usb(fakes.lepton([ramp(120, 160)] * 2), "thermal", model="lepton")),
    "flat lepton": ("thermal", usb(fakes.lepton([ramp(120, 160)] * 2, flat=True), "thermal", model="lepton")),
    "flat p2pro": ("thermal", usb(fakes.infiray([ramp(192, 256)] * 2, flat=True), "thermal", model="p2pro")),
    "starting": (
        "thermal",
        usb(fakes.lepton([np.full((120, 160), -273.15), *[ramp(120, 160)] * 2]), "thermal", model="lepton"),
    ),
    "p2pro": ("thermal", usb(fakes.infiray([ramp(192, 256)] * 2), "thermal", model="p2pro")),
    "tc001": ("thermal", usb(fakes.infiray([ramp(192, 256)] * 2), "thermal", model="tc001")),
    "mlx90640": ("thermal", mlx),
}


@pytest.mark.parametrize(("spectrum", "plug"), SOURCES.values(), ids=SOURCES)
def test_a_source_gives_true_values_then_reports_its_loss_and_lets_go(spectrum, plug, monkeypatch):
    frames, is_open = plug(monkeypatch)
    first, second = islice(frames, 2)
    assert (first.spectrum, first.time <= second.time) == (spectrum, True)
    if spectrum == "thermal":
        assert first.image.dtype == np.uint16
        assert np.abs(first.image / 100 - 273.15 - ramp(*first.image.shape)).max() < 0.02
    else:
        assert first.image.dtype == np.uint8
        assert first.image[9, 9].tolist() == pytest.approx((20, 20, 220) if spectrum == "visible" else (80,) * 3, abs=3)
    with pytest.raises(ApplianceError, match=r"^camera "):
        next(frames)
    assert not is_open()


@pytest.mark.parametrize(
    ("plug", "cause"),
    [
        (usb(fakes.Usb({})), "cannot be opened"),
        (usb(greys(80)), "it is an infrared"),
        (usb(fakes.colour_webcam([COLOURS]), "nir"), "it is a colour camera"),
        (usb(fakes.lepton([ramp(120, 160)], radiometric=False), "thermal", model="lepton"), "8-bit"),
        (usb(fakes.lepton([np.full((120, 160), -243.0)]), "thermal", model="lepton"), "not plausible"),
        (usb(fakes.colour_webcam([RED]), "thermal", model="p2pro"), "expected 256x384"),
    ],
)
def test_a_source_of_the_wrong_kind_is_refused(plug, cause, monkeypatch):
    monkeypatch.setattr(thermal, "STARTING_SECONDS", 0)
    with pytest.raises(ApplianceError, match=cause):
        next(plug(monkeypatch)[0])


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.integers(0, 150))
def test_flashes_are_told_by_brightness_in_either_phase_and_with_drops(lit, ambient):
    class Camera:
        def frames(self):
            for index, on in enumerate(lit):
                yield Frame(np.full((4, 4, 3), ambient + 60 * on, np.uint8), index / 30, "nir")

    levels = [frame.image.max() for frame in infrared.Infrared(Camera(), "0", strobe=True).frames()]
    assert levels == [60] * sum(np.diff(np.array(lit, int)) == 1)


def test_an_emitter_that_stays_off_is_reported(monkeypatch):
    monkeypatch.setattr(infrared, "UNLIT_SECONDS", 0)
    with pytest.raises(ApplianceError, match="emitter is off"):
        next(usb(greys(30, 30, 30), "nir", strobe=True)(monkeypatch)[0])


@pytest.mark.parametrize(("face", "background"), [(25, 250), (250, 25), (110, 250)])
def test_a_pi_camera_exposes_for_the_face(face, background, monkeypatch):
    scene = np.full((360, 640, 3), background, np.uint8)
    scene[100:200, 400:500] = face
    library = fakes.plug_pi(monkeypatch, {"/base/a": [scene] * 20})
    monkeypatch.setattr(picamera, "SETTLE_SECONDS", 0)
    frames = frames_of(source="picamera2", width=640, height=360)
    for frame in islice(frames, 8):
        frame.expose_for(np.array([400, 100, 100, 100]))
    assert picamera.HIGHLIGHTS[0] <= frame.image[150, 450, 0] <= picamera.HIGHLIGHTS[1]
    assert (library.last.stops == 0) == (face == 110)
    monkeypatch.setattr(picamera, "FACE_SECONDS", 0)
    monkeypatch.setattr(picamera, "IDLE_SECONDS", 0)
    next(frames)
    assert library.last.stops == 0


def test_a_pi_camera_takes_its_tuning_and_copies_a_still_scene_once(monkeypatch):
    library = fakes.plug_pi(monkeypatch, {"/base/a": [RED] * 9 + [RED // 2]})
    monkeypatch.setattr(picamera, "IDLE_SECONDS", 60)
    list(islice(frames_of(source="picamera2", tuning="imx219_noir.json"), 2))
    assert (library.last.copies, library.tuning_read) == (2, {"file": "imx219_noir.json"})


@pytest.mark.parametrize(
    ("module", "spectrum", "settings"),
    [("picamera2", "visible", {"source": "picamera2"}), ("adafruit_mlx90640", "thermal", {"model": "mlx90640"})],
)
def test_a_missing_driver_says_what_to_install(module, spectrum, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ApplianceError, match="install"):
        next(frames_of(spectrum, **settings))


def test_attached_cameras_are_listed_with_lines_that_the_config_takes(monkeypatch, tmp_path):
    devices = {
        "Webcam": fakes.colour_webcam([]),
        "Webcam metadata": fakes.Usb({}),
        "Webcam IR": greys(),
        "PureThermal (fw:v1.3.0)": fakes.lepton([]),
        "USB Camera": fakes.infiray([]),
    }
    links = {}
    for index, (name, device) in enumerate(devices.items()):
        (tmp_path / f"video{index}").mkdir()
        (tmp_path / f"video{index}/name").write_text(f"{name}\n")
        for bus in ("usb", "usbv2"):
            (tmp_path / f"pci-{bus}-0:{index}").symlink_to(f"video{index}")
        links[str(tmp_path / f"pci-usb-0:{index}")] = device
    for name in ("STABLE_NAMES", "DESCRIPTIONS"):
        monkeypatch.setattr(attached, name, tmp_path)
    fakes.plug_usb(monkeypatch, links)
    fakes.plug_pi(monkeypatch, {"/base/noir": []})
    fakes.plug_mlx(monkeypatch, [ramp(24, 32)])
    found = list(attached.attached())
    assert [each.spectrum for each in found] == ["nir", "visible", "nir", "thermal", "thermal", "thermal"]
    configs = [CameraConfig(**tomllib.loads("\n".join(each.lines))["camera"]) for each in found]
    assert [config.thermal.model for config in configs[3:]] == ["lepton", "p2pro", "mlx90640"]
    assert (configs[1].source, configs[2].nir.strobe) == (next(iter(links)), True)


@pytest.mark.parametrize(
    "settings",
    [
        {"source": True},
        {"source": "ftp://admin:hunter2@127.0.0.1/"},
        {"source": "none", "nir": {"source": 1}},
        {"rotate": 45},
        {"crop": {"left": 0.5, "right": 0.5}},
        {"crop": {"top": 100}},
        {"aspect": "16:0"},
        {"aspect": "99:1"},
        {"fingerprint": "AB:CD"},
        {"width": 640},
        {"strobe": True},
        {"spectrum": "nir", "nir": {"source": 1}},
        {"thermal": {"model": "lepton"}},
    ],
)
def test_a_config_that_cannot_work_is_refused(settings):
    with pytest.raises(ValidationError):
        CameraConfig(**settings)


@given(st.text("Z@/:#?%", min_size=1))
@pytest.mark.parametrize("address", ["admin:{}@cam/live", "cam/?user=a&password={}", "cam/user=a_Password={}_ch=1"])
def test_a_label_holds_no_password(address, password):
    assert label("rtsp://" + address.format(password)) == "rtsp://cam"


def test_a_deep_thermal_recording_keeps_its_values(tmp_path):
    values = (ramp(120, 160) * 100 + 27315).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "ramp.png"), values)
    assert np.array_equal(next(Recording(tmp_path / "ramp.png", "thermal").frames()).image, values)


@pytest.mark.parametrize(
    ("modes", "mode", "shape"), [(IMX708, (2304, 1296), (720, 1280)), (IMX219, (1640, 1232), (960, 1280))]
)
def test_a_pi_camera_sees_its_whole_field(modes, mode, shape, monkeypatch):
    library = fakes.plug_pi(monkeypatch, {"/base/a": [RED]})
    monkeypatch.setattr(library, "sensor_modes", modes)
    assert next(frames_of(source="picamera2")).image.shape[:2] == shape
    assert library.last.mode["size"] == mode


@pytest.mark.parametrize("name", ["/base/a", "/base/noir"])
def test_init_writes_the_camera_that_it_finds(name, monkeypatch, tmp_path):
    fakes.plug_pi(monkeypatch, {name: []})
    monkeypatch.setenv("APPLIANCE_HOME", str(tmp_path / "site"))
    init("builtin")
    assert Site(tmp_path / "site").folder.config().camera == CameraConfig(source=f"picamera2:{name}")


@pytest.mark.parametrize(("hertz", "rate"), [(100_000, 2), (400_000, 4)])
def test_an_mlx90640_can_be_reopened_and_keeps_to_its_bus(hertz, rate, monkeypatch, tmp_path):
    sensor = fakes.plug_mlx(monkeypatch, [ramp(24, 32)] * 3)
    monkeypatch.setattr(thermal, "I2C_CLOCK", tmp_path / "clock")
    thermal.I2C_CLOCK.write_bytes(hertz.to_bytes(4))
    assert [next(frames_of("thermal", model="mlx90640")).image.shape for _ in range(3)] == [(24, 32)] * 3
    assert sensor.last.refresh_rate == rate
