"""Cameras."""

from pydantic import Field

from appliance.config.section import Section

STARTER = """\
[camera]
# A camera's number or device path, or a video or folder of frames to play.
# source = "0"
"""


class CameraConfig(Section):
    source: str | int = "0"


class CameraSections(Section):
    camera: CameraConfig = Field(default_factory=CameraConfig)
