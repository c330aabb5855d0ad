"""Which camera the daemon was told to use. The parent process asks this without loading any camera code."""

from dataclasses import dataclass, field
from pathlib import Path

from appliance.config.file import Config
from appliance.domain import camera_names
from appliance.domain.errors import NotFound


@dataclass(frozen=True)
class CameraChoice:
    """The source that the daemon takes its pictures from."""

    source: str = field(repr=False)
    live: bool  # False for a recording, whose end is the daemon's end.

    @classmethod
    def of(cls, config: Config, given: str | None) -> "CameraChoice":
        source = given or config.camera.source
        choice = cls(source, camera_names.is_live(source))
        if not choice.live and not Path(source).exists():
            raise NotFound(f"{choice.label}: no such file, folder, camera, or rtsp:// or http:// stream")
        return choice

    @property
    def label(self) -> str:
        """For events and logs: it holds no password."""
        return camera_names.label(self.source)
