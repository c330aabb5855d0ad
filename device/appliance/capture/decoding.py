"""Pictures as decoders give them, put into colour only when they are looked at."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.capture.frame import Deferred

if TYPE_CHECKING:
    from av import VideoFrame

# Their first plane is the brightness, at one byte a pixel.
VIDEO_RANGE_FORMATS = frozenset({"yuv420p", "yuv422p", "yuv444p", "nv12"})
FULL_RANGE_FORMATS = frozenset({"yuvj420p", "yuvj422p", "yuvj444p"})
FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG.


def from_video(frame: "VideoFrame", turns: int = 0) -> Pixels | Deferred:
    """`turns` are right angles, anticlockwise."""

    def in_colour() -> Pixels:
        return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="bgr24"), turns))

    def brightness() -> Pixels:
        plane = frame.planes[0]
        rows = np.ndarray((frame.height, frame.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
        return np.rot90(rows, turns) if turns else rows

    name = frame.format.name
    if name not in VIDEO_RANGE_FORMATS and name not in FULL_RANGE_FORMATS:
        return in_colour()
    return Deferred(in_colour, brightness, name in VIDEO_RANGE_FORMATS and frame.color_range != FULL_RANGE)


def from_jpeg(jpeg: Pixels, size: tuple[int, int]) -> Deferred:
    """One that was damaged on its way from the camera is black."""

    def decoded(flags: int) -> Pixels:
        with suppress(cv2.error):
            if (image := cv2.imdecode(jpeg, flags | cv2.IMREAD_IGNORE_ORIENTATION)) is not None:
                return image
        return np.zeros((size[1], size[0], 3), np.uint8)

    return Deferred(partial(decoded, cv2.IMREAD_COLOR), partial(decoded, cv2.IMREAD_REDUCED_GRAYSCALE_8))
