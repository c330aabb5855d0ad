"""The running head as orders see it, and what it answers."""

from math import inf
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from appliance.app.running_door import RunningDoor, Status
from appliance.domain.checked import Checked
from appliance.domain.errors import Conflict, Cure

Errand: TypeAlias = Literal["unlock", "picture", "registration", "last card", "unknown cards", "erase"]


class DoorHealth(Checked):
    """What the head knows of one door."""

    name: str
    # `away` is out of reach, but not yet for long enough to be `silent`, which raises an alarm.
    link: Literal["connected", "away", "silent", "invited", "unknown"]
    everyone: bool
    lockdown: bool  # Whether it has been ordered for this door alone.
    confirmed: bool = False  # It holds exactly what it should.
    waiting: int | None = None  # Changes that it has not confirmed. None until it has been compared.
    people: int | None = None
    unread: int | None = None  # Entries of its log that the head does not have yet.
    seconds_since_heard: float | None = None
    release: str | None = None
    faults: tuple[str, ...] = ()  # Of its link and its copy. Its own alarms are in `status`.
    status: Status | None = None  # As last heard.

    @property
    def problems(self) -> list[str]:
        """What it last reported. A door that is silent raises the head's own alarm."""
        return [f"{self.name}: {each}" for each in (self.status.problems if self.status else ())]


class Confirmation(Checked):
    """Which doors have confirmed a change, by name. One that it does not concern counts as having done so."""

    confirmed: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()

    def __str__(self) -> str:
        done = f"Confirmed by {', '.join(self.confirmed)}." if self.confirmed else ""
        late = f"NOT confirmed by {', '.join(self.unconfirmed)}, where the old access holds until the link is back."
        return f"{done} {late * bool(self.unconfirmed)}".strip()


@runtime_checkable
class RunningHead(Protocol):
    """What the head's part of the daemon offers to orders."""

    def health(self) -> list[DoorHealth]: ...

    def confirmation(self, person: int | None, seconds: float) -> Confirmation: ...

    def order(self, door: str, errand: Errand, actor: str, deadline: float = inf) -> bytes:
        """Gives the door's answer, as JSON. The `deadline` is on the monotonic clock."""


def head_of(door: RunningDoor | None) -> RunningHead:
    if door is None or not isinstance(door.fleet, RunningHead):
        raise Conflict("this site is not a head, or its link to the doors has not started", Cure.ASK_HEAD)
    return door.fleet
