"""A picture and its time, and what makes them."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

from appliance.arrays import Pixels
from appliance.kinds import Spectrum


@dataclass(frozen=True)
class Frame:
    image: Pixels  # 8-bit BGR.
    time: float  # Seconds: on the monotonic clock at a door, from the start of a recording otherwise.
    spectrum: Spectrum = "visible"
    still: bool = False  # A photo on its own, which may lie on its side.


class Source(Protocol):
    def frames(self) -> Generator[Frame, None, None]:
        """Open the source and yield its frames. A fault raises `ApplianceError`."""
