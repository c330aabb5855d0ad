"""The daemon's account of itself."""

from datetime import datetime
from typing import Literal

from appliance.access.door import Alarm, Cause, Input
from appliance.checked import Checked


class Status(Checked):
    door: Literal["normal", "lockdown", "free access"]
    lock: Literal["locked", "released"]
    cause: Cause | None  # Of the release.
    simulated: bool
    contact: Literal["open", "closed"] | None  # None where none is wired.
    inputs: dict[Input, bool]  # Whether each that is wired is active.
    alarms: list[Alarm]
    vision: str  # "ready", or the fault.
    links: dict[str, str]  # The same, for the OSDP reader and panel.
    clock_trusted: bool
    local_time: datetime | None
    restart_for: list[str]  # Keys that a reload has read and could not apply.
