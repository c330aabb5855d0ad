"""Near-infrared cameras: steadily lit, or with an emitter that flashes."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace

import cv2

from appliance.capture.frame import Deferred, Frame, Source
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
            yield from self._lit_minus_dark(frames) if self.strobe else map(_in_grey, frames)

    def _lit_minus_dark(self, frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
        """A lit frame is one that is brighter than the last. Counting would fail at the first dropped frame."""
        first = next(frames)
        last = grey(first.image)
        last_level, lit_at = cv2.mean(last)[0], first.time
        for frame in frames:
            image = grey(frame.image)
            level = cv2.mean(image)[0]
            if level - last_level > max(LEAST_FLASH, LEAST_FLASH_SHARE * last_level):
                lit_at = frame.time
                yield replace(frame, picture=to_bgr(cv2.subtract(image, last)))
            elif frame.time - lit_at > UNLIT_SECONDS:
                raise Unavailable(f"camera {self.name}: no flash is seen; the emitter is off, or sunlight swamps it")
            last, last_level = image, level


def _in_grey(frame: Frame) -> Frame:
    """A colour sensor without its infrared filter tints the picture."""
    tinted = Deferred.of(frame.picture)
    return replace(frame, picture=replace(tinted, make=lambda: to_bgr(grey(tinted.image))))
