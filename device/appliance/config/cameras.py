"""Cameras."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from appliance.config.section import Section
from appliance.domain.camera_names import is_stream
from appliance.domain.kinds import Spectrum

STARTER = """\
[camera]
# A camera's number or device path, picamera2, an rtsp:// address, or a video or folder of frames to play.
# `appliance cameras` prints the lines for what is attached, with [camera.nir] and [camera.thermal].
# source = "0"
"""


def _checked_source(source: object) -> str:
    if type(source) not in (str, int) or source == "":
        raise ValueError("expected a camera's number, or a name in quotes")
    if "://" in str(source) and not is_stream(str(source)):
        raise ValueError("expected an address that begins with rtsp:// or rtsps://")
    return str(source)


SourceName = Annotated[str, BeforeValidator(_checked_source)]


class Camera(Section):
    """The settings of one colour or near-infrared camera."""

    source: SourceName = Field(repr=False)  # An address may hold a password.
    width: int | None = Field(default=None, ge=64, le=8192)
    height: int | None = Field(default=None, ge=64, le=8192)
    strobe: bool = False  # Its infrared emitter flashes.
    tuning: str | None = None  # A picamera2 tuning file.

    @model_validator(mode="after")
    def _sized(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("expected both width and height, or neither")
        return self

    @property
    def size(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height else None


class ThermalCamera(Section):
    """The table [camera.thermal]."""

    model: Literal["lepton", "p2pro", "tc001", "mlx90640"]
    source: SourceName = "i2c"

    @model_validator(mode="after")
    def _wired(self) -> Self:
        if (self.model == "mlx90640") != (self.source == "i2c"):
            raise ValueError("expected a source for a USB camera, and none for an mlx90640")
        if is_stream(self.source):
            raise ValueError("expected a USB device as the source: a video stream holds no temperatures")
        return self


class CameraConfig(Camera):
    """The table [camera]: the main camera, and any others beside it."""

    source: SourceName = Field(default="0", repr=False)
    spectrum: Literal["visible", "nir"] = "visible"
    nir: Camera | None = None
    thermal: ThermalCamera | None = None

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if self.nir and self.spectrum == "nir":
            raise ValueError('expected [camera.nir] or spectrum = "nir", not both')
        if self.strobe and self.spectrum != "nir":
            raise ValueError('strobe is for an infrared camera: add spectrum = "nir"')
        return self

    @property
    def companions(self) -> dict[Spectrum, Camera | ThermalCamera]:
        """The sensors beside the main camera."""
        sensors: dict[Spectrum, Camera | ThermalCamera | None] = {"nir": self.nir, "thermal": self.thermal}
        return {spectrum: sensor for spectrum, sensor in sensors.items() if sensor}


class CameraSections(Section):
    """The part of the config that concerns cameras."""

    camera: CameraConfig = Field(default_factory=CameraConfig)
