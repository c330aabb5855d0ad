"""Raspberry Pi cameras, through picamera2."""

import json
import os
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from math import inf
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.frame import Frame
from appliance.domain.camera_names import PI_CAMERA
from appliance.domain.errors import Unavailable
from appliance.domain.kinds import Spectrum
from appliance.imaging.light import levels
from appliance.imaging.motion import Motion, MotionWatch, samples_of, thumbnail_of

DEFAULT_WIDTH = 1280
WHOLE_FIELD = 0.95  # Of the sensor. Binned modes lose a few rows and columns.
LEAST_RATE = 25
FIRST_FRAME_SECONDS, FRAME_SECONDS = 5.0, 1.0
IDLE_SECONDS = 0.1  # The large picture of an empty scene is copied only this often.
FACE_SECONDS = 3.0  # How long after a face the exposure stays as it was.
SETTLE_SECONDS = 0.3  # A new exposure takes a few frames to arrive.
HIGHLIGHTS = (90, 225)  # Wide, so that neither dark nor light skin is pushed towards one grey.
STEP_STOPS, MOST_STOPS = 0.5, 3.0


class Exposure:
    """Steers the automatic exposure by the face, since the camera cannot meter a rectangle."""

    def __init__(self) -> None:
        self.stops = 0.0
        self._box: Floats | None = None
        self._seen_at = self._changed_at = -inf

    def expose_for(self, box: Floats) -> None:
        self._box, self._seen_at = box, time.monotonic()

    def following(self, now: float) -> bool:
        return now - self._seen_at < FACE_SECONDS

    def adjust(self, picture: Pixels, scale: float, now: float) -> bool:
        """Whether `stops` has changed. `scale` carries the box into this picture."""
        stops = self.stops if self.following(now) else 0.0
        box, self._box = self._box, None
        if box is not None and now - self._changed_at > SETTLE_SECONDS:
            left, top, right, bottom = (np.r_[box[:2] + box[2:] / 4, box[:2] + box[2:] * 3 / 4] * scale).clip(0)
            skin = picture[int(top) : int(bottom), int(left) : int(right)]
            if skin.size:
                (highlight,) = levels(skin, (0.9,))
                stops += STEP_STOPS * ((highlight < HIGHLIGHTS[0]) - (highlight > HIGHLIGHTS[1]))
        if stops == self.stops or abs(stops) > MOST_STOPS:
            return False
        self.stops, self._changed_at = stops, now
        return True


@dataclass(frozen=True)
class PiCamera:
    """A Raspberry Pi camera module, read through picamera2."""

    name: str  # `picamera2`, or `picamera2:ID`.
    spectrum: Spectrum = "visible"
    size: tuple[int, int] | None = None
    tuning: str | None = None

    def frames(self) -> Generator[Frame, None, None]:
        try:
            with closing(self._open()) as camera:
                try:
                    yield from self._capture(camera)
                finally:
                    # Otherwise stopping queues behind a capture that will never end.
                    camera.cancel_all_and_flush()
                    camera.stop()
        except TimeoutError as error:
            raise Unavailable(f"camera {self.name}: stopped delivering frames; check its cable") from error
        except (RuntimeError, IndexError, OSError) as error:
            raise Unavailable(f"camera {self.name}: {error}") from error

    def _open(self) -> Any:
        library = _library()
        wanted = self.name.partition(":")[2]
        with NamedTemporaryFile("w") as file:
            if self.tuning:
                # Listing the cameras starts libcamera, which reads this then and never again.
                json.dump(library.load_tuning_file(self.tuning), file)
                file.flush()
                os.environ["LIBCAMERA_RPI_TUNING_FILE"] = file.name
            for number, info in enumerate(library.global_camera_info()):
                if info["Id"] == wanted or not (wanted or _on_usb(info)):
                    return library(number, tuning=file.name if self.tuning else None)
        raise Unavailable(f"camera {self.name}: not found; `appliance cameras` lists those attached")

    def _capture(self, camera: Any) -> Iterator[Frame]:
        mode = _full_field_mode(camera.sensor_modes, self.size[0] if self.size else DEFAULT_WIDTH)
        sensor = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]} if mode else {}
        # A picture of another shape than the sensor's would be cut from its middle.
        shape = mode["size"][1] / mode["size"][0] if mode else 9 / 16
        size = self.size or (DEFAULT_WIDTH, round(DEFAULT_WIDTH * shape / 8) * 8)
        width, height = (side // 4 * 2 for side in size)
        # picamera2's RGB888 is blue, green, red in memory.
        streams = {"main": {"format": "RGB888", "size": size}, "lores": {"format": "YUV420", "size": (width, height)}}
        camera.configure(camera.create_video_configuration(**streams, sensor=sensor, buffer_count=4, queue=False))
        camera.start()
        exposure, patience = Exposure(), FIRST_FRAME_SECONDS
        watch, shown_at = MotionWatch(), -inf
        while True:
            with camera.captured_request(wait=patience) as request:
                now, patience = time.monotonic(), FRAME_SECONDS
                small = request.make_array("lores")[:height, :width]  # Its rows are padded.
                thumbnail = thumbnail_of(samples_of(small))
                change = watch.change(thumbnail, now)
                stirred = change is not None and change.motion is not Motion.USUAL
                wanted = stirred or exposure.following(now) or now - shown_at > IDLE_SECONDS
                image = request.make_array("main") if wanted else None
            if exposure.adjust(small, width / size[0], now) and "ExposureValue" in camera.camera_controls:
                camera.set_controls({"ExposureValue": exposure.stops})
            if image is not None:
                shown_at = now
                watch.searched(thumbnail)
                yield Frame(image, now, self.spectrum, expose_for=exposure.expose_for)


def _full_field_mode(modes: list[dict[str, Any]], width: int) -> dict[str, Any] | None:
    """Left to itself, picamera2 takes the mode nearest in size, which on the usual sensors sees only the middle."""
    fields = [(mode["crop_limits"][2] * mode["crop_limits"][3], mode) for mode in modes if "crop_limits" in mode]
    whole = [mode for area, mode in fields if area >= WHOLE_FIELD * max(area for area, _ in fields)]
    return min(
        whole,
        key=lambda mode: (
            mode["size"][0] < width,
            mode["fps"] < LEAST_RATE,
            abs(mode["size"][0] - width),
            -mode["bit_depth"],
        ),
        default=None,
    )


def attached() -> dict[str, str]:
    """The model of each camera on the Pi's own connectors, by source name."""
    return {f"{PI_CAMERA}:{info['Id']}": info["Model"] for info in _library().global_camera_info() if not _on_usb(info)}


def _on_usb(info: dict[str, str]) -> bool:
    return "/usb" in info["Id"]


def _library() -> Any:
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:  # The second comes of a NumPy newer than the system's packages.
        raise Unavailable(f"picamera2 cannot be loaded ({error}); docs/cameras.md says how to install it") from error
    return Picamera2
