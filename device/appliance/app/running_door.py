"""The running door as orders see it, and what it answers."""

from datetime import datetime
from typing import Literal, Protocol

from appliance.domain.camera_names import NO_CAMERA, STARTING
from appliance.domain.checked import Checked
from appliance.domain.credential import Credential, UnknownCard
from appliance.domain.event import Event
from appliance.domain.kinds import Alarm, Cause, Input, SiteAlarm, Spectrum
from appliance.domain.operator import Accounts
from appliance.domain.reasons import Reason
from appliance.domain.when import age_in_words

OVERDUE_SECONDS = 2 * 86400


class BackupStatus(Checked):
    """How the automatic backups stand."""

    automatic: bool  # Whether they are set up.
    age_seconds: float | None = None  # Of the newest. None if there is none.
    fault: str | None = None  # Of the last try.

    @property
    def overdue(self) -> bool:
        return self.age_seconds is None or self.age_seconds > OVERDUE_SECONDS

    def __str__(self) -> str:
        if not self.automatic:
            return "not automatic: give a folder and a passphrase_file under [backup]"
        age = "none yet" if self.age_seconds is None else f"the newest is {age_in_words(self.age_seconds)} old"
        return f"{age}; the last try failed: {self.fault}" if self.fault else age


class Status(Checked):
    """The daemon's account of itself."""

    door: Literal["normal", "lockdown", "free access", "fault"]
    lock: Literal["locked", "released"]
    cause: Cause | None  # Of the release.
    simulated: bool
    contact: Literal["open", "closed"] | None  # None where none is wired.
    inputs: dict[Input, bool]  # Whether each that is wired is active.
    alarms: list[Alarm | SiteAlarm]
    faults: dict[SiteAlarm, str] = {}  # noqa: RUF012  What each of those alarms is about.
    vision: str  # "ready", "none" for a door with no camera, or the fault.
    sensors: dict[Spectrum, str]  # The same, for each live camera.
    links: dict[str, str]  # And for the OSDP reader and panel, the broker, webhooks and the console, where in use.
    clock_trusted: bool
    local_time: datetime | None
    restart_for: list[str]  # Keys that a reload has read and could not apply.
    backup: BackupStatus

    @property
    def parts(self) -> dict[str, str]:
        """The state of each camera and link. A lone camera's state is that of vision."""
        cameras = self.sensors.items() if len(self.sensors) > 1 else ()
        return dict([("vision", self.vision), *cameras, *self.links.items()])

    @property
    def broken_parts(self) -> dict[str, str]:
        return {part: state for part, state in self.parts.items() if state not in ("ready", STARTING, NO_CAMERA)}

    @property
    def problems(self) -> list[str]:
        """All that needs someone's attention, in words."""
        causes = {str(alarm): cause for alarm, cause in self.faults.items()}
        found = [f"{alarm}: {causes[alarm]}" if alarm in causes else f"{alarm} alarm" for alarm in self.alarms]
        found += [f"{part}: {fault}" for part, fault in self.broken_parts.items()]
        return [*found, f"backup: {self.backup}"] if self.backup.fault else found

    @property
    def cameras_ready(self) -> bool:
        return self.vision in ("ready", NO_CAMERA) and all(state == "ready" for state in self.sensors.values())


class Picture(Checked):
    """A `Frame` on its way to a command or a console."""

    jpeg: bytes  # In false colour for thermal.
    time: float
    spectrum: Spectrum
    box: tuple[float, float, float, float] | None = None  # The face's left, top, width and height in this picture.
    flaw: Reason | None = Reason.NO_FACE
    temperatures: bytes | None = None  # A thermal frame's own values, as TIFF.
    others: "dict[Spectrum, Picture | None]" = {}  # noqa: RUF012  pydantic copies it.
    verdict: Reason | None = None  # Of the last decision on this face, for as long as it stays in view.
    waiting: bool = False
    live: bool = False


class RunningDoor(Protocol):
    """What the daemon offers to orders and to integrations. A `deadline` is a time on the monotonic clock."""

    @property
    def fleet(self) -> object:
        """The link to its doors or to its head, if it has either."""

    def status(self) -> Status: ...

    def accounts(self) -> Accounts: ...

    def picture(self) -> Picture: ...

    def present(self, credential: Credential, actor: str, deadline: float) -> None: ...

    def take_last_card(self) -> str | None: ...

    def unknown_cards(self) -> list[UnknownCard]: ...

    def unlock(self, actor: str, deadline: float) -> None: ...

    def lock_down(self) -> None: ...

    def reload(self, actor: str) -> list[str]: ...

    def record(self, event: Event) -> None: ...
