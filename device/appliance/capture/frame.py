"""A picture and its time, and what makes them."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.domain.kinds import Spectrum
from appliance.imaging.motion import samples_of

_FULL_RANGE = np.interp(np.arange(256), (16, 235), (0, 255)).round().astype(np.uint8)


@dataclass(frozen=True)
class Deferred:
    """A picture that is made only if it is looked at. Most frames of an empty doorway never are."""

    make: Callable[[], Pixels]
    preview: Callable[[], Pixels]  # The same view at little cost: in any size, and grey or in colour.
    video_range: bool = False  # The preview's black is 16, and its white 235.

    @classmethod
    def of(cls, picture: "Pixels | Deferred") -> "Deferred":
        return picture if isinstance(picture, Deferred) else cls(lambda: picture, lambda: picture)

    @cached_property
    def image(self) -> Pixels:
        return self.make()

    @cached_property
    def samples(self) -> Pixels:
        samples = samples_of(self.preview())
        return cv2.LUT(samples, _FULL_RANGE) if self.video_range else samples


@dataclass(frozen=True)
class Frame:
    """One picture from a camera or a recording, with those of the other spectra at that moment."""

    picture: Pixels | Deferred
    time: float  # Seconds: on the monotonic clock at a door, from the start of a recording otherwise.
    spectrum: Spectrum = "visible"
    still: bool = False  # A photo on its own, which may lie on its side.
    # The same moment from the rig's other sensors, with None for one that has no fresh picture.
    others: Mapping[Spectrum, "Frame | None"] = field(default_factory=dict)
    waiting: bool = False  # A sensor has only just fallen silent, as a thermal camera does behind its shutter.
    live: bool = False  # From a camera, not a recording.
    expose_for: Callable[[Floats], None] | None = None  # Tells the camera a face's box.

    @property
    def image(self) -> Pixels:
        """8-bit BGR. Thermal is one 16-bit channel, in hundredths of a kelvin."""
        return self.picture.image if isinstance(self.picture, Deferred) else self.picture

    @property
    def samples(self) -> Pixels:
        """A few grey pixels from all over the picture, which cost far less than `image`."""
        return self.picture.samples if isinstance(self.picture, Deferred) else samples_of(self.picture)

    @property
    def spectra(self) -> dict[Spectrum, "Frame"]:
        """This frame and the others that are present."""
        return {frame.spectrum: frame for frame in (self, *self.others.values()) if frame}


class Source(Protocol):
    """Anything that gives frames: a camera, a stream or a recording."""

    def frames(self) -> Generator[Frame, None, None]:
        """Open the source and yield its frames. A fault raises `ApplianceError`."""
