"""From a camera's picture to an upright one of true proportions."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.frame import Deferred, Frame, Source
from appliance.config.cameras import Crop, Mounting

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Mounted:
    """A source whose pictures are stretched, turned and cropped, in that order. A single photo is left as it is."""

    source: Source
    mounting: Mounting

    def frames(self) -> Generator[Frame, None, None]:
        as_it_is = not (self.mounting.ratio or self.mounting.rotate) and self.mounting.crop == Crop()
        with closing(self.source.frames()) as frames:
            for frame in frames:
                yield frame if as_it_is or frame.still else self._corrected(frame)

    def _corrected(self, frame: Frame) -> Frame:
        own = Deferred.of(frame.picture)
        picture = Deferred(
            lambda: np.ascontiguousarray(self._cropped(self._upright(own.image))),
            lambda: self._cropped(np.rot90(own.preview(), -self.mounting.rotate // 90)),
            own.video_range,
        )
        expose_for = frame.expose_for and partial(self._expose, frame.expose_for, own)
        return replace(frame, picture=picture, expose_for=expose_for)

    def _stretched_size(self, image: Pixels) -> tuple[int, int]:
        """The squeezed side grows, so that no detail is lost."""
        height, width = image.shape[:2]
        ratio = self.mounting.ratio or width / height
        return max(width, round(height * ratio)), max(height, round(width / ratio))

    def _upright(self, image: Pixels) -> Pixels:
        if self.mounting.ratio:
            image = cv2.resize(image, self._stretched_size(image))
        return cv2.rotate(image, TURNS[self.mounting.rotate]) if self.mounting.rotate else image

    def _origin(self, width: int, height: int) -> tuple[int, int]:
        return int(self.mounting.crop.left * width), int(self.mounting.crop.top * height)

    def _cropped(self, upright: Pixels) -> Pixels:
        crop, (height, width) = self.mounting.crop, upright.shape[:2]
        left, top = self._origin(width, height)
        return upright[top : height - int(crop.bottom * height), left : width - int(crop.right * width)]

    def _expose(self, expose_for: Callable[[Floats], None], own: Deferred, box: Floats) -> None:
        """The camera meters its own picture, so the box is carried back into that."""
        upright_size = self._stretched_size(own.image)[:: -1 if self.mounting.rotate % 180 else 1]
        corners = (np.array([box[:2], box[:2] + box[2:]]) + self._origin(*upright_size)) / upright_size
        for _ in range(self.mounting.rotate // 90):
            corners = np.column_stack([corners[:, 1], 1 - corners[:, 0]])
        first, last = np.sort(corners, axis=0) * own.image.shape[1::-1]
        expose_for(np.r_[first, last - first])
