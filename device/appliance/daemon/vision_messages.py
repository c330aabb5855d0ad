"""What the daemon and its vision process say to each other."""

from dataclasses import dataclass, field
from pathlib import Path

from appliance.capture.choice import CameraChoice
from appliance.config.file import Config
from appliance.domain.checked import Checked
from appliance.domain.kinds import Spectrum
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Focus, Sighting


@dataclass(frozen=True)
class Setup:
    bundle: Path  # In the site's folder, where the registration is too.
    camera: CameraChoice
    config: Config


@dataclass(frozen=True)
class Ask:
    focus: Focus
    picture: bool


class Picture(Checked):
    """A `Frame` on its way to a command or a console."""

    jpeg: bytes  # In false colour for thermal.
    time: float
    spectrum: Spectrum
    box: tuple[float, float, float, float] | None = None  # The face's left, top, width and height in this picture.
    flaw: Reason | None = Reason.NO_FACE
    temperatures: bytes | None = None  # A thermal frame's own values, as TIFF.
    others: "dict[Spectrum, Picture | None]" = {}  # noqa: RUF012  pydantic copies it.
    waiting: bool = False
    live: bool = False


@dataclass(frozen=True)
class Report:
    sighting: Sighting | None
    picture: Picture | None = None
    blind: str | None = None  # Why no camera can see a face.
    sensors: dict[Spectrum, str | None] = field(default_factory=dict)  # Each live camera's fault, or None.


@dataclass(frozen=True)
class Fault:
    cause: str


@dataclass(frozen=True)
class Ended:
    """A recording has played to its end."""
