"""USB cameras, through OpenCV and V4L2, by number or device path."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.capture.decoding import from_jpeg
from appliance.capture.frame import Frame
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.kinds import Spectrum

DEFAULT_SIZE = (640, 480)
GREY_FORMATS = ("GREY", "Y10 ", "Y12 ", "Y16 ")
MOST_COLOUR = 8.0  # Grey levels. An infrared picture may be tinted, but all in one hue.


@dataclass(frozen=True)
class Webcam:
    """A USB camera, read through OpenCV."""

    device: str
    spectrum: Spectrum = "visible"
    size: tuple[int, int] | None = None

    def frames(self) -> Generator[Frame, None, None]:
        size = self.size or DEFAULT_SIZE
        # Larger pictures fit through USB 2 at full rate only when compressed.
        with opened(self.device, "MJPG" if size[0] > DEFAULT_SIZE[0] else None, size) as camera:
            if self.spectrum == "visible" and format_of(camera) in GREY_FORMATS:
                raise self._wrong_kind("an infrared or thermal camera")
            # OpenCV would decode every frame, whether or not it is looked at.
            compressed = format_of(camera) == "MJPG" and camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
            size = size_of(camera)
            for picture in pictures(camera, self.device):
                frame = Frame(from_jpeg(picture, size) if compressed else picture, time.monotonic(), self.spectrum)
                if self.spectrum == "nir" and _colour(frame.image) > MOST_COLOUR:
                    raise self._wrong_kind("a colour camera")
                yield frame

    def _wrong_kind(self, actual: str) -> ApplianceError:
        return ApplianceError(
            f"camera {self.device}: set as {self.spectrum}, but it is {actual}; `appliance cameras` gives stable names"
        )


@contextmanager
def opened(device: str, fourcc: str | None = None, size: tuple[int, int] | None = None) -> Iterator[cv2.VideoCapture]:
    camera = cv2.VideoCapture(int(device)) if device.isdecimal() else cv2.VideoCapture(device, cv2.CAP_V4L2)
    try:
        if not camera.isOpened():
            raise Unavailable(f"camera {device}: cannot be opened; is it plugged in and not in use?")
        if fourcc:
            camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*fourcc))
        if size:
            camera.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            camera.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        yield camera
    finally:
        camera.release()


def format_of(camera: cv2.VideoCapture) -> str:
    return (int(camera.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")


def size_of(camera: cv2.VideoCapture) -> tuple[int, int]:
    return int(camera.get(cv2.CAP_PROP_FRAME_WIDTH)), int(camera.get(cv2.CAP_PROP_FRAME_HEIGHT))


def pictures(camera: cv2.VideoCapture, device: str) -> Iterator[Pixels]:
    while True:
        delivered, image = camera.read()
        if not delivered:
            raise Unavailable(f"camera {device}: stopped delivering frames")
        yield image


def _colour(image: Pixels) -> float:
    """The spread of the pixels away from the one line that a grey or tinted picture keeps to."""
    return float(np.sqrt(abs(np.linalg.eigvalsh(np.cov(image[::16, ::16].reshape(-1, 3).T))[1])))
