"""The daemon's account of itself."""

from datetime import datetime
from typing import Literal

from appliance.access.door import Alarm, Cause, Input
from appliance.domain.checked import Checked
from appliance.domain.kinds import Spectrum


class Status(Checked):
    door: Literal["normal", "lockdown", "free access"]
    lock: Literal["locked", "released"]
    cause: Cause | None  # Of the release.
    simulated: bool
    contact: Literal["open", "closed"] | None  # None where none is wired.
    inputs: dict[Input, bool]  # Whether each that is wired is active.
    alarms: list[Alarm]
    vision: str  # "ready", or the fault.
    sensors: dict[Spectrum, str]  # The same, for each live camera.
    links: dict[str, str]  # And for the OSDP reader and panel, the broker and the console, where in use.
    clock_trusted: bool
    local_time: datetime | None
    restart_for: list[str]  # Keys that a reload has read and could not apply.

    @property
    def sensors_ready(self) -> bool:
        return all(state == "ready" for state in self.sensors.values())
