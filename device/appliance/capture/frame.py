"""A picture and its time, and what makes them."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from appliance.arrays import Floats, Pixels
from appliance.domain.kinds import Spectrum


@dataclass(frozen=True)
class Frame:
    """One picture from a camera or a recording, with those of the other spectra at that moment."""

    image: Pixels  # 8-bit BGR. Thermal is one 16-bit channel, in hundredths of a kelvin.
    time: float  # Seconds: on the monotonic clock at a door, from the start of a recording otherwise.
    spectrum: Spectrum = "visible"
    still: bool = False  # A photo on its own, which may lie on its side.
    # The same moment from the rig's other sensors, with None for one that has no fresh picture.
    others: Mapping[Spectrum, "Frame | None"] = field(default_factory=dict)
    waiting: bool = False  # A sensor has only just fallen silent, as a thermal camera does behind its shutter.
    live: bool = False  # From a camera, not a recording.
    expose_for: Callable[[Floats], None] | None = None  # Tells the camera a face's box.

    @property
    def spectra(self) -> dict[Spectrum, "Frame"]:
        """This frame and the others that are present."""
        return {frame.spectrum: frame for frame in (self, *self.others.values()) if frame}


class Source(Protocol):
    """Anything that gives frames: a camera, a stream or a recording."""

    def frames(self) -> Generator[Frame, None, None]:
        """Open the source and yield its frames. A fault raises `ApplianceError`."""
