"""Orders to the door, and questions about it."""

import time
from contextlib import suppress

from pydantic import Field

from appliance.app.lockdown import mark_lockdown, store_lockdown
from appliance.app.request import Command, DoorOrder, Host, LocalCommand, Query
from appliance.app.running_door import Picture, RunningDoor, Status
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import Actor, Permission
from appliance.domain.checked import Checked
from appliance.domain.credential import FRESH_SECONDS, Card, Pin, UnknownCard, clean_card
from appliance.domain.errors import StoreFailed, Unavailable
from appliance.domain.event import Event, EventKind


class Expiring(Checked):
    """An order that may open the door, and so must not be obeyed after its sender has given up."""

    sent: float = Field(default_factory=time.monotonic)

    @property
    def deadline(self) -> float:
        return self.sent + FRESH_SECONDS


class Swipe(DoorOrder[None], Expiring):
    """Give a card to the simulated reader."""

    action = "door.swipe"
    permission = Permission.MANAGE_SITE

    card: str

    def run(self, door: RunningDoor, actor: Actor) -> None:
        door.present(Card(clean_card(self.card)), actor.name, self.deadline)


class TypePin(DoorOrder[None], Expiring):
    """Type a user number and a PIN on the simulated keypad."""

    action = "door.type_pin"
    permission = Permission.MANAGE_SITE

    user: int = Field(ge=0, lt=10**12)
    pin: str = Field(max_length=64, repr=False)

    def run(self, door: RunningDoor, actor: Actor) -> None:
        door.present(Pin(self.user, self.pin), actor.name, self.deadline)


class Unlock(DoorOrder[None], Expiring):
    """Release the lock for the usual time."""

    action = "door.unlock"
    permission = Permission.UNLOCK

    def run(self, door: RunningDoor, actor: Actor) -> None:
        door.unlock(actor.name, self.deadline)


class Lockdown(Command[None]):
    """Let nobody in until further notice, or end that. It is stored, so it needs no daemon and survives a restart."""

    action = "door.lockdown"
    permission = Permission.LOCK_DOWN

    on: bool

    def suits_joined_door(self) -> bool:
        return self.on

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        if self.on:
            with suppress(OSError):  # The database may yet keep it.
                state.lockdown.begin()
            if door:
                door.lock_down()

    def run(self, transaction: Transaction) -> None:
        store_lockdown(transaction.store.database, everywhere=self.on)
        if transaction.state.lockdown.own and not self.on:  # The lock follows the other kind of event.
            transaction.log(Event(kind=EventKind.FLEET, state="lockdown of all doors off"))
        else:
            transaction.log(Event(kind=EventKind.LOCKDOWN, state="on" if self.on else "off"))
        if not self.on:
            transaction.on_commit.append(transaction.state.lockdown.end)

    def _route(self, host: Host, actor: Actor) -> None:
        """Beginning one needs no database. Ending one lets people in, and so must be logged."""
        try:
            host.run_command(self, actor)
        except StoreFailed:
            if not self.on:
                raise
            try:
                mark_lockdown(host.site.home)
            except OSError as error:
                lasts = "so it lasts only while a daemon that has heard it runs"
                raise Unavailable(f"the lockdown cannot be stored ({error.strerror}), {lasts}") from error


class TrustClock(LocalCommand[None]):
    """Take the clock as right, though the log has later entries from when it ran ahead."""

    action = "door.trust_clock"
    permission = Permission.MANAGE_SITE

    def run(self, transaction: Transaction) -> None:
        log = transaction.store.log
        transaction.log(Event(kind=EventKind.CLOCK, state="accepted"))
        transaction.on_commit.append(lambda: log.set_latest_time(time.time()))


class GetLatestLogged(Query[float]):
    """The latest time in the log. A clock behind it is not trusted."""

    action = "door.latest_logged"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> float:
        return state.store.log.latest_time


class GetStatus(DoorOrder[Status]):
    """The state of the lock, the inputs, the alarms and the links."""

    action = "door.status"
    permission = Permission.VIEW

    def run(self, door: RunningDoor, actor: Actor) -> Status:
        return door.status()


class Reload(DoorOrder[list[str]]):
    """Read the config again. Gives the changed keys that need a restart."""

    action = "door.reload"
    permission = Permission.MANAGE_SITE

    def run(self, door: RunningDoor, actor: Actor) -> list[str]:
        return door.reload(actor.name)


class TakeLastCard(DoorOrder[str | None]):
    """The number last read, known or not. Asking forgets it."""

    action = "door.last_card"
    permission = Permission.MANAGE_SITE

    def run(self, door: RunningDoor, actor: Actor) -> str | None:
        return door.take_last_card()


class ListUnknownCards(DoorOrder[list[UnknownCard]]):
    """The unknown cards that were tried lately, oldest first."""

    action = "door.unknown_cards"
    permission = Permission.ENROL

    def run(self, door: RunningDoor, actor: Actor) -> list[UnknownCard]:
        return door.unknown_cards()


class TakePicture(DoorOrder[Picture]):
    """The cameras' next frame, for enrolment and for aiming them."""

    action = "door.picture"
    permission = Permission.VIEW

    def run(self, door: RunningDoor, actor: Actor) -> Picture:
        return door.picture()
