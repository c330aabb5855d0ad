"""What the daemon and its vision process say to each other."""

from dataclasses import dataclass
from pathlib import Path

from appliance.checked import Checked
from appliance.config.file import Config
from appliance.kinds import Spectrum
from appliance.recognition.evidence import Focus, Sighting
from appliance.service.camera_choice import CameraChoice


@dataclass(frozen=True)
class Setup:
    bundle: Path
    camera: CameraChoice
    config: Config


@dataclass(frozen=True)
class Ask:
    focus: Focus
    picture: bool


class Picture(Checked):
    jpeg: bytes
    time: float
    spectrum: Spectrum


@dataclass(frozen=True)
class Report:
    sighting: Sighting | None
    picture: Picture | None = None


@dataclass(frozen=True)
class Fault:
    cause: str


@dataclass(frozen=True)
class Ended:
    """A recording has played to its end."""
