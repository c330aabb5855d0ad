"""Which cameras are attached, and the config lines that each needs."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from appliance.capture import picamera
from appliance.capture.thermal import INFIRAY_SIZE, Mlx90640
from appliance.capture.webcam import GREY_FORMATS, format_of, opened, size_of
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum

# By the socket, because the colour and infrared halves of one device can share their name under by-id.
STABLE_NAMES = Path("/dev/v4l/by-path")
DESCRIPTIONS = Path("/sys/class/video4linux")


@dataclass(frozen=True)
class Attached:
    """A camera that was found on this machine, with the settings that would use it."""

    name: str
    spectrum: Spectrum  # A guess.
    settings: dict[str, str | int]

    @property
    def lines(self) -> list[str]:
        table = "[camera]" if self.spectrum == "visible" else f"[camera.{self.spectrum}]"
        return [table, *(f"{key} = {json.dumps(value)}" for key, value in self.settings.items())]

    @property
    def main_lines(self) -> tuple[str, ...]:
        """Its keys as the main camera. A NoIR module sees daylight too, so only a flashing camera is set as NIR."""
        return (*self.lines[1:], *['spectrum = "nir"'] * ("strobe" in self.settings))


def attached() -> Iterator[Attached]:
    """What cannot be opened is left out: a driver that is not installed, or a node that carries only metadata."""
    with suppress(ApplianceError):
        for source, model in picamera.attached().items():
            yield Attached(model, "nir" if "noir" in model else "visible", {"source": source})
    links = {link.resolve(): link for link in sorted(STABLE_NAMES.glob("*usb*"), reverse=True)}
    for node, link in sorted(links.items()):
        with suppress(ApplianceError, OSError):
            yield _on_usb(str(link), (DESCRIPTIONS / node.name / "name").read_text(errors="replace").strip())
    with suppress(ApplianceError), closing(Mlx90640().frames()) as frames:
        yield Attached("MLX90640", next(frames).spectrum, {"model": "mlx90640"})


def main_camera() -> Attached | None:
    """The likeliest camera for a new site: the first that is not thermal, and by choice a colour one."""
    found = [each for each in attached() if each.spectrum != "thermal"]
    return min(found, key=lambda each: each.spectrum != "visible", default=None)


def _on_usb(source: str, name: str) -> Attached:
    if "purethermal" in name.lower():
        with opened(source):
            return Attached(name, "thermal", {"model": "lepton", "source": source})
    with opened(source) as camera:
        width, height = size_of(camera)
        if format_of(camera) in GREY_FORMATS:
            return Attached(name, "nir", {"source": source, "width": width, "height": height, "strobe": True})
    if width == INFIRAY_SIZE[0]:
        return Attached(name, "thermal", {"model": "p2pro", "source": source})
    return Attached(name, "visible", {"source": source})
