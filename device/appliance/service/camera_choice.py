"""Which camera the daemon was told to use. The parent process asks this without loading any camera code."""

from dataclasses import dataclass
from pathlib import Path

from appliance.config.file import Config
from appliance.errors import ApplianceError


@dataclass(frozen=True)
class CameraChoice:
    source: str
    live: bool  # False for a recording, whose end is the daemon's end.

    @classmethod
    def of(cls, config: Config, given: str | None) -> "CameraChoice":
        source = given or str(config.camera.source)
        live = source.isdecimal() or source.startswith("/dev/")
        if not live and not Path(source).exists():
            raise ApplianceError(f"{source}: no such file, folder or camera")
        return cls(source, live)

    @property
    def label(self) -> str:
        """For events and logs."""
        return self.source
