"""From a camera's picture to an upright one of true proportions."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from appliance.arrays import Floats
from appliance.capture.frame import Frame, Source
from appliance.config.cameras import Mounting

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Mounted:
    """A source whose pictures are stretched, turned and cropped, in that order. A single photo is left as it is."""

    source: Source
    mounting: Mounting

    def frames(self) -> Generator[Frame, None, None]:
        with closing(self.source.frames()) as frames:
            for frame in frames:
                yield frame if frame.still else self._corrected(frame)

    def _corrected(self, frame: Frame) -> Frame:
        image, crop = frame.image, self.mounting.crop
        if ratio := self.mounting.ratio:
            height, width = image.shape[:2]
            # The squeezed side grows, so that no detail is lost.
            image = cv2.resize(image, (max(width, round(height * ratio)), max(height, round(width / ratio))))
        if self.mounting.rotate:
            image = cv2.rotate(image, TURNS[self.mounting.rotate])
        height, width = image.shape[:2]
        left, top = int(crop.left * width), int(crop.top * height)
        kept = image[top : height - int(crop.bottom * height), left : width - int(crop.right * width)]
        expose_for = frame.expose_for and partial(
            self._expose, frame.expose_for, (left, top), (width, height), frame.image.shape[1::-1]
        )
        return replace(frame, image=np.ascontiguousarray(kept), expose_for=expose_for)

    def _expose(
        self,
        expose_for: Callable[[Floats], None],
        origin: tuple[int, int],
        upright_size: tuple[int, int],
        own_size: tuple[int, ...],
        box: Floats,
    ) -> None:
        """The camera meters its own picture, so the box is carried back into that."""
        corners = (np.array([box[:2], box[:2] + box[2:]]) + origin) / upright_size
        for _ in range(self.mounting.rotate // 90):
            corners = np.column_stack([corners[:, 1], 1 - corners[:, 0]])
        first, last = np.sort(corners, axis=0) * own_size
        expose_for(np.r_[first, last - first])
