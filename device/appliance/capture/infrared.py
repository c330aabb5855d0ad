"""Near-infrared cameras: steadily lit, or with an emitter that flashes."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace

import cv2

from appliance.capture.frame import Frame, Source
from appliance.capture.photos import to_bgr
from appliance.domain.errors import Unavailable
from appliance.imaging.light import grey

LEAST_FLASH = 1.0  # Grey levels, over the whole picture.
LEAST_FLASH_SHARE = 0.05
UNLIT_SECONDS = 5.0


@dataclass(frozen=True)
class Infrared:
    """A camera whose pictures are made grey, and with a flashing emitter freed of daylight."""

    camera: Source
    name: str
    strobe: bool

    def frames(self) -> Generator[Frame, None, None]:
        with closing(self.camera.frames()) as frames:
            # A colour sensor without its infrared filter tints the picture.
            greys = (replace(frame, image=grey(frame.image)) for frame in frames)
            for frame in self._lit_minus_dark(greys) if self.strobe else greys:
                yield replace(frame, image=to_bgr(frame.image))

    def _lit_minus_dark(self, frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
        """A lit frame is one that is brighter than the last. Counting would fail at the first dropped frame."""
        last = next(frames)
        last_level, lit_at = cv2.mean(last.image)[0], last.time
        for frame in frames:
            level = cv2.mean(frame.image)[0]
            if level - last_level > max(LEAST_FLASH, LEAST_FLASH_SHARE * last_level):
                lit_at = frame.time
                yield replace(frame, image=cv2.subtract(frame.image, last.image))
            elif frame.time - lit_at > UNLIT_SECONDS:
                raise Unavailable(f"camera {self.name}: no flash is seen; the emitter is off, or sunlight swamps it")
            last, last_level = frame, level
