"""Making a site a head, and inviting, removing and locking down its doors."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from appliance.app.fleet.address import Broker, Login
from appliance.app.fleet.code import code_of
from appliance.app.fleet.logins import LOGINS_FILE, logins_file
from appliance.app.fleet.roster import MOST_DOORS, DoorEntry, Invitation, OwnServer, Roster, clean_door_name, door_key
from appliance.app.fleet.running_head import head_of
from appliance.app.lockdown import store_lockdown
from appliance.app.request import Command, Query
from appliance.app.running_door import RunningDoor
from appliance.app.state import ROLE, FleetRole, SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import DOOR, Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Conflict
from appliance.domain.event import Event, EventKind
from appliance.files import write_whole

USUAL_MINUTES = 24 * 60
NOT_ERASED = "was out of reach, and still admits its people. If it was stolen, change their cards and PINs."


class Place(Checked):
    """What a site is, and the name of its own door."""

    role: FleetRole | None  # None for a single door.
    name: str
    own_lockdown: bool = False  # At a head, whether its own door has a lockdown of its own.


class GetPlace(Query[Place]):
    """Whether this site is a head, a joined door or a single one."""

    action = "fleet.place"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> Place:
        return Place(role=state.role, name=state.store.log.door, own_lockdown=state.lockdown.own)


class BecomeHead(Command[None]):
    """Make this site a head. Its people stay, and so does its own door."""

    action = "fleet.init"
    permission = Permission.MANAGE_SITE

    name: str | None = None  # For its own door.
    broker: Broker
    server: OwnServer | None = None
    login: Login | None = None  # On the owner's cluster.

    def run(self, transaction: Transaction) -> None:
        store = transaction.store
        if transaction.state.role:
            raise Conflict("this site is a head already")
        login = Login(user="head", password=secrets.token_hex(32)) if self.server else self.login
        fleet, secret = secrets.token_hex(4), os.urandom(32)
        Roster(fleet=fleet, secret=secret, broker=self.broker, login=login, server=self.server).save(store.database)
        store.database.set(ROLE, "head")
        if self.name is not None:
            rename_own_door(transaction, clean_door_name(self.name))
        transaction.log(Event(kind=EventKind.FLEET, state="made a head"))


class Invited(Checked):
    """A new code, and whether a board will be cut off when it is used."""

    name: str
    code: str = Field(repr=False)
    replaces: bool
    logins: Path | None  # The file that the owner's own cluster must read again.

    @property
    def notes(self) -> list[str]:
        notes = [f"The board that is now {self.name} is erased and cut off when this code is used."] * self.replaces
        reload = f"If your cluster asks for logins, give it {self.logins} and reload it before the door joins."
        return notes + [reload] * bool(self.logins)


class InviteDoor(Command[Invited]):
    """Make a code that lets one site join under this name. It withdraws any earlier code for the name."""

    action = "fleet.invite"
    permission = Permission.MANAGE_SITE

    door: str
    everyone: bool = False
    minutes: float = Field(default=USUAL_MINUTES, gt=0, le=30 * USUAL_MINUTES)

    def run(self, transaction: Transaction) -> Invited:
        database, name, now = transaction.store.database, clean_door_name(self.door), time.time()
        roster = Roster.load(database)
        if name in (DOOR, transaction.store.log.door):
            raise Conflict(f"{name!r} is the name of the head's own door; choose another")
        others = tuple(each for each in roster.doors if each.joined or each.name != name)
        if len(others) >= MOST_DOORS:
            raise ApplianceError(f"a head has at most {MOST_DOORS} doors and invitations")
        invitation = Invitation(made=now, expires=now + 60 * self.minutes)
        door = DoorEntry(id=secrets.token_hex(6), name=name, everyone=self.everyone, invitation=invitation)
        roster.model_copy(update={"doors": (*others, door)}).save(database)
        transaction.log(door_event("invited", name, everyone=self.everyone))
        code = code_of(roster, door.id, transaction.state.config.fleet.servers)
        replaces = any(each.name == name for each in others)
        return Invited(name=name, code=code.text, replaces=replaces, logins=_export_logins(transaction))


class Removed(Checked):
    """What has become of a door that was removed."""

    name: str
    had_joined: bool
    erased: bool  # It was reached first, and has erased its people.
    logins: Path | None

    @property
    def notes(self) -> list[str]:
        """The first says what was done, and any others what is left to do."""
        notes = [f"Removed {self.name}{', which has erased its people' * self.erased}."]
        if self.had_joined and not self.erased:
            notes.append(f"It {NOT_ERASED}")
        return notes + [f"If your cluster asks for logins, give it {self.logins} again and reload it."] * bool(
            self.logins
        )


class RemoveDoor(Command[Removed]):
    """Cut a door off for good, and withdraw any code for its name."""

    action = "fleet.remove"
    permission = Permission.MANAGE_SITE

    door: str

    _erased: bool = False

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        self._erased = erase_door(door, self.door)

    def run(self, transaction: Transaction) -> Removed:
        roster = Roster.load(transaction.store.database)
        boards = roster.named(self.door)
        roster.without({each.id for each in boards}).save(transaction.store.database)
        transaction.log(door_event("removed", boards[0].name, erased_its_people=self._erased))
        name, had_joined = boards[0].name, boards[0].joined
        return Removed(name=name, had_joined=had_joined, erased=self._erased, logins=_export_logins(transaction))


class LockDownDoor(Command[None]):
    """Begin or end the lockdown of one door. `Lockdown` at a head concerns them all."""

    action = "fleet.lockdown"
    permission = Permission.LOCK_DOWN

    door: str
    on: bool

    def run(self, transaction: Transaction) -> None:
        roster, own = Roster.load(transaction.store.database), transaction.store.log.door
        name = own if door_key(self.door) == own else roster.named(self.door)[0].name
        if transaction.state.lockdown.everywhere and not self.on:
            raise Conflict("all doors are in lockdown, which ends only for all at once")
        set_own_lockdown(transaction, name, self.on)


def locked_down(state: SiteState) -> frozenset[str]:
    """The names of a head's doors that have a lockdown of their own, the head's among them."""
    return Roster.load(state.store.database).locked_down.union([state.store.log.door] * state.lockdown.own)


def set_own_lockdown(transaction: Transaction, name: str, on: bool) -> None:
    database, state = transaction.store.database, "on" if on else "off"
    event = door_event(f"lockdown {state}", name)
    if name != transaction.store.log.door:
        Roster.load(database).with_lockdown(name, on).save(database)
    else:
        store_lockdown(database, own=on)
        if not transaction.state.lockdown.everywhere:
            event = Event(kind=EventKind.LOCKDOWN, state=state)
    transaction.log(event)


def erase_door(head: RunningDoor | None, name: str) -> bool:
    """Tell the board that has this name to erase its people. False if it cannot be reached."""
    with suppress(ApplianceError):
        head_of(head).order(name, "erase", DOOR)
        return True
    return False


def _export_logins(transaction: Transaction) -> Path | None:
    roster, path = Roster.load(transaction.store.database), transaction.state.site.home / LOGINS_FILE
    if roster.server:
        return None
    transaction.afterwards.append(lambda: write_whole(path, logins_file(roster)))
    return path


def rename_own_door(transaction: Transaction, name: str) -> None:
    transaction.store.database.set("door", name)
    transaction.renamed = name
    transaction.on_commit.append(transaction.store.log.read_door_name)


def door_event(state: str, name: str, **facts: bool | int) -> Event:
    return Event(kind=EventKind.FLEET, state=state, facts={"for_door": name, **facts})
