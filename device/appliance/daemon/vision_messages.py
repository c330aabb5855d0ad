"""What the daemon and its vision process say to each other."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from appliance.app.running_door import Picture
from appliance.capture.choice import CameraChoice
from appliance.config.file import Config
from appliance.domain.credential import QrCode
from appliance.domain.errors import Cure
from appliance.domain.kinds import Spectrum
from appliance.recognition.evidence import Focus, Sighting


@dataclass(frozen=True)
class Setup:
    """The daemon's first message: what to load and to open."""

    bundle: Path  # In the site's folder, where the registration is too.
    camera: CameraChoice
    config: Config


@dataclass(frozen=True)
class Ask:
    """The daemon's request for the next report."""

    focus: Focus
    picture: bool
    qr_code: bool = False  # Whether to look for a visitor's code.
    snapshots: bool = False  # Whether pictures of attempts are on.


@dataclass(frozen=True)
class Report:
    """What the vision process has seen since it was asked."""

    sighting: Sighting | None
    picture: Picture | None = None
    blind: str | None = None  # Why no camera can see a face.
    sensors: dict[Spectrum, str | None] = field(default_factory=dict)  # Each live camera's fault, or None.
    qr_code: QrCode | None = None
    time: float = field(default_factory=lambda: time.monotonic())


@dataclass(frozen=True)
class Snapshot:
    """A small picture of the frame just reported. It follows its report, so that no decision waits for it."""

    jpeg: bytes = field(repr=False)
    track: int | None  # Of the face in it.
    measured: bool  # That face gave evidence.
    time: float = field(default_factory=lambda: time.monotonic())


@dataclass(frozen=True)
class Fault:
    """Why the vision process cannot go on."""

    cause: str
    cure: Cure | None = None


@dataclass(frozen=True)
class Ended:
    """A recording has played to its end."""
