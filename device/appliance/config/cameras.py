"""Cameras."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from appliance.config.section import Section
from appliance.config.tls import Trust
from appliance.domain.camera_names import NO_CAMERA, is_stream
from appliance.domain.kinds import Spectrum

MOST_CROPPED = 0.9
STARTER = """\
[camera]
# A camera's number or device path, picamera2, an rtsp:// or http:// address, a recording to play, or none.
# `appliance cameras` prints the lines for what is attached, with [camera.nir] and [camera.thermal].
# source = "0"
# The clockwise turn that makes the picture upright: 0, 90, 180 or 270.
# rotate = 0
"""


def with_camera(starter: str, lines: tuple[str, ...]) -> str:
    """A new site's config, with these keys in place of the default source."""
    return starter.replace('# source = "0"', "\n".join(lines), 1) if lines else starter


def _checked_source(source: object) -> str:
    if type(source) not in (str, int) or source == "":
        raise ValueError("expected a camera's number, or a name in quotes")
    if "://" in str(source) and not is_stream(str(source)):
        raise ValueError("expected an address that begins with rtsp://, rtsps://, http:// or https://")
    return str(source)


SourceName = Annotated[str, BeforeValidator(_checked_source)]


class Crop(Section):
    """The share of the upright picture that is cut from each side."""

    left: float = Field(default=0, ge=0)
    right: float = Field(default=0, ge=0)
    top: float = Field(default=0, ge=0)
    bottom: float = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _something_left(self) -> Self:
        if max(self.left + self.right, self.top + self.bottom) > MOST_CROPPED:
            raise ValueError("expected shares such as 0.25, which leave at least a tenth of the width and the height")
        return self


class Mounting(Section):
    """How any camera's picture is put right."""

    rotate: Literal[0, 90, 180, 270] = 0  # Clockwise.
    crop: Crop = Field(default_factory=Crop)
    aspect: str | None = None  # The true shape of a squeezed picture, before it is turned.

    @field_validator("aspect")
    @classmethod
    def _shape(cls, aspect: str | None) -> str | None:
        if aspect is not None and not (
            re.fullmatch("[1-9][0-9]{0,3}:[1-9][0-9]{0,3}", aspect) and 0.25 <= _ratio(aspect) <= 4
        ):
            raise ValueError('expected a width and a height such as "16:9", from "1:4" to "4:1"')
        return aspect

    @property
    def ratio(self) -> float | None:
        return _ratio(self.aspect) if self.aspect else None


def _ratio(aspect: str) -> float:
    width, height = map(int, aspect.split(":"))
    return width / height


class Camera(Mounting, Trust):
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


class ThermalCamera(Mounting):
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
        if self.source == NO_CAMERA and self.companions:
            raise ValueError('with source = "none" there can be no [camera.nir] or [camera.thermal]')
        if self.strobe and self.spectrum != "nir":
            raise ValueError('strobe is for an infrared camera: add spectrum = "nir"')
        return self

    @property
    def companions(self) -> dict[Spectrum, Camera | ThermalCamera]:
        """The sensors beside the main camera."""
        sensors: dict[Spectrum, Camera | ThermalCamera | None] = {"nir": self.nir, "thermal": self.thermal}
        return {spectrum: sensor for spectrum, sensor in sensors.items() if sensor}

    def mounting_of(self, spectrum: Spectrum) -> Mounting:
        """Infrared pictures with no camera of their own are the main one's, by night."""
        return self.companions.get(spectrum, Mounting() if spectrum == "thermal" else self)

    def alone(self) -> "CameraConfig":
        """For a source that is named in place of the rig: it is mounted and checked as the main camera is."""
        return CameraConfig(**{key: getattr(self, key) for key in (*Mounting.model_fields, *Trust.model_fields)})


class CameraSections(Section):
    """The part of the config that concerns cameras."""

    camera: CameraConfig = Field(default_factory=CameraConfig)
