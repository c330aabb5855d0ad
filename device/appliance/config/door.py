"""The door and its lock."""

from typing import Literal

from pydantic import Field

from appliance.config.section import Section

STARTER = """\
[door]
# release_seconds = 5

[lock]
# kind = "simulated"
"""


class DoorConfig(Section):
    release_seconds: float = Field(default=5, gt=0, le=120)


class LockConfig(Section):
    kind: Literal["simulated"] = "simulated"


class DoorSections(Section):
    door: DoorConfig = Field(default_factory=DoorConfig)
    lock: LockConfig = Field(default_factory=LockConfig)
