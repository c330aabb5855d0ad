"""Cameras, faked at their libraries' boundaries."""

import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from support.camera_drivers import picamera2

DRIVERS = Path(picamera2.__file__).parent


class Usb:
    """A V4L2 device behind `cv2.VideoCapture`. `formats` gives the raw frames of each format, the default first."""

    def __init__(self, formats, size=(640, 480), flat=False):
        """`flat` gives unconverted frames as OpenCV 4.11 does, in one row of bytes."""
        self._formats, self._size, self._flat = formats, size, flat
        self.is_open = False

    def open(self):
        self.is_open, self._frames = bool(self._formats), None
        self._settings = {cv2.CAP_PROP_CONVERT_RGB: 1}
        self._format = next(iter(self._formats), "")
        return self

    def isOpened(self):
        return self.is_open

    def set(self, key, value):
        self._settings[key] = value
        if key == cv2.CAP_PROP_FOURCC and (name := value.to_bytes(4, "little").decode()) in self._formats:
            self._format = name
        return True

    def get(self, key):
        sizes = {cv2.CAP_PROP_FRAME_WIDTH: self._size[0], cv2.CAP_PROP_FRAME_HEIGHT: self._size[1]}
        return float(sizes.get(key) or cv2.VideoWriter.fourcc(*self._format))

    def read(self):
        self._frames = self._frames or iter(self._formats[self._format])
        raw = next(self._frames, None)
        if raw is None or not self._settings[cv2.CAP_PROP_CONVERT_RGB]:
            return raw is not None, raw.view(np.uint8).reshape(1, -1) if raw is not None and self._flat else raw
        if self._format == "MJPG":
            return True, cv2.imdecode(raw, cv2.IMREAD_COLOR)
        if self._format == "YUYV":
            return True, cv2.cvtColor(raw, cv2.COLOR_YUV2BGR_YUYV)
        return True, cv2.cvtColor((raw >> 8 * (raw.itemsize - 1)).astype(np.uint8), cv2.COLOR_GRAY2BGR)

    def release(self):
        self.is_open = False


def plug_usb(monkeypatch, devices):
    monkeypatch.setattr(cv2, "VideoCapture", lambda name, *_: devices.get(name, Usb({})).open())


def colour_webcam(pictures):
    return Usb({"YUYV": [cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_YUYV) for picture in pictures]})


def lepton(scenes, radiometric=True, flat=False):
    """From degrees, with two rows of telemetry."""
    words = [np.vstack([(scene + 273.15) * 100, np.zeros((2, 160))]).round().astype(np.uint16) for scene in scenes]
    false_colour = {"YUYV": [np.full((120, 160, 2), 128, np.uint8)] * len(scenes)}
    return Usb(false_colour | ({"Y16 ": words} if radiometric else {}), (160, 122 if radiometric else 120), flat)


def infiray(scenes, flat=False):
    words = [np.vstack([np.full((192, 256), 0x8080), (scene + 273.15) * 64]).round().astype("<u2") for scene in scenes]
    return Usb({"YUYV": [each.view(np.uint8).reshape(384, 256, 2) for each in words]}, (256, 384), flat)


def plug_pi(monkeypatch, scenes):
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    monkeypatch.setattr(picamera2.Picamera2, "scenes", {name: each.__iter__ for name, each in scenes.items()})
    monkeypatch.setattr(picamera2.Picamera2, "tuning_read", None)
    return picamera2.Picamera2


def plug_mlx(monkeypatch, scenes):
    waiting = list(scenes)

    def get_frame(buffer):
        if not waiting:
            raise RuntimeError("Too many retries")
        buffer[:] = waiting.pop(0).ravel().tolist()

    class Sensor:
        """It has one bad pixel, as the data sheet allows."""

        brokenPixels, outlierPixels, getFrame = [], [], staticmethod(get_frame)

        def __init__(self, bus):
            Sensor.last = self
            self.outlierPixels.append(100)
            if len(self.outlierPixels) > 1:
                raise RuntimeError("Adjacent outlier pixels")

    modules = {
        "board": SimpleNamespace(SCL=3, SDA=2),
        "busio": SimpleNamespace(I2C=lambda scl, sda: nullcontext()),
        "adafruit_mlx90640": SimpleNamespace(
            MLX90640=Sensor, RefreshRate=SimpleNamespace(REFRESH_2_HZ=2, REFRESH_8_HZ=4)
        ),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    return Sensor
