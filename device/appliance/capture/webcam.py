"""A camera that OpenCV can open, by number or device path."""

import time
from collections.abc import Generator
from dataclasses import dataclass

import cv2

from appliance.capture.frame import Frame
from appliance.errors import ApplianceError
from appliance.kinds import Spectrum


@dataclass(frozen=True)
class Webcam:
    device: str
    spectrum: Spectrum = "visible"

    def frames(self) -> Generator[Frame, None, None]:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        camera = cv2.VideoCapture(int(self.device) if self.device.isdecimal() else self.device)
        try:
            if not camera.isOpened():
                raise ApplianceError(f"camera {self.device}: cannot be opened; is it plugged in and not in use?")
            camera.set(cv2.CAP_PROP_FRAME_WIDTH, 640)
            camera.set(cv2.CAP_PROP_FRAME_HEIGHT, 480)
            while True:
                delivered, image = camera.read()
                if not delivered:
                    raise ApplianceError(f"camera {self.device}: stopped delivering frames")
                yield Frame(image, time.monotonic(), self.spectrum)
        finally:
            camera.release()
