"""The door: how long it opens, and on what terms."""

from pydantic import Field

from appliance.config import schedules, wiring
from appliance.config.schedules import ALWAYS, NEVER
from appliance.config.section import Section

STARTER = f"""\
[door]
# release_seconds = 5
# For those marked with `appliance people set NAME --extended`.
# extended_seconds = 15
# held_open_seconds = 30
# forced_alarm = true
# Each of these names a schedule: when the door stays released, and when one factor is enough.
# free_access = "never"
# face_alone = "always"
# credential_alone = "always"

{wiring.STARTER}
{schedules.STARTER}"""


class DoorConfig(Section):
    """The table [door]: how long the lock is released, and when one factor is enough."""

    release_seconds: float = Field(default=5, gt=0, le=120)
    extended_seconds: float = Field(default=15, gt=0, le=120)
    held_open_seconds: float = Field(default=30, gt=0, le=3600)
    forced_alarm: bool = True
    free_access: str = NEVER
    face_alone: str = ALWAYS
    credential_alone: str = ALWAYS

    def seconds(self, extended: bool) -> float:
        return max(self.release_seconds, self.extended_seconds) if extended else self.release_seconds


class DoorSections(schedules.ScheduleSections, wiring.WiringSections):
    """The part of the config that the door's rules and wiring need."""

    door: DoorConfig = Field(default_factory=DoorConfig)

    def schedules_used(self) -> dict[str, str]:
        keys = ("free_access", "face_alone", "credential_alone")
        return super().schedules_used() | {f"door.{key}": getattr(self.door, key) for key in keys}
