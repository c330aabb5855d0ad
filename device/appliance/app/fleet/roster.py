"""What a head stores: its secret, its broker, and its doors."""

import hashlib
import re
from typing import Self

from pydantic import Field

from appliance.app.fleet.address import Broker, Login
from appliance.app.fleet.notes import read_note, write_note
from appliance.app.state import ROLE
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Conflict, Cure, NotFound
from appliance.store.database import Database

MOST_DOORS = 2000
MOST_NAMED = 10


class OwnServer(Checked):
    """The server that the head's daemon runs."""

    listen: str
    certificate: str  # As PEM, like the key.
    key: str = Field(repr=False)


class Invitation(Checked):
    """The terms of a code."""

    made: float
    expires: float
    claim: str | None = None  # Tells the site that has used it, which alone may go on after a broken link.


class DoorEntry(Checked):
    """One board. Its replacement has the same name and another id."""

    id: str
    name: str
    everyone: bool  # Otherwise it admits only the groups that name it.
    joined: bool = False
    invitation: Invitation | None = None


class Roster(Checked):
    """A head's own settings, and the doors that it has invited."""

    fleet: str  # Random. It keeps apart the subjects of two heads on one cluster.
    secret: bytes = Field(repr=False)  # Every key and password is derived from it.
    broker: Broker
    login: Login | None  # The head's own.
    server: OwnServer | None
    doors: tuple[DoorEntry, ...] = ()
    removed: frozenset[str] = frozenset()  # Ids.
    locked_down: frozenset[str] = frozenset()  # The names of doors with a lockdown of their own.

    @classmethod
    def load(cls, database: Database) -> Self:
        roster = read_note(database, "roster", cls)
        if roster is None:
            raise Conflict("this site is not a head", Cure.ASK_HEAD if database.setting(ROLE) else Cure.MAKE_HEAD)
        return roster

    def save(self, database: Database) -> None:
        write_note(database, "roster", self)

    def derived(self, purpose: str, door: str) -> bytes:
        return hashlib.blake2b(door.encode(), key=self.secret, person=purpose.encode(), digest_size=32).digest()

    def login_of(self, door: str) -> Login:
        return Login(user=f"door-{door}", password=self.derived("login", door).hex())

    def invitation_secret(self, door: str) -> bytes:
        return self.derived("invitation", door)[:16]

    def named(self, typed: str) -> list[DoorEntry]:
        """The board that has joined under this name comes before one that is invited to replace it."""
        found = sorted((each for each in self.doors if each.name == door_key(typed)), key=lambda each: not each.joined)
        if not found:
            names = list(dict.fromkeys(each.name for each in self.doors))
            known = ", ".join(names[:MOST_NAMED]) + " and more" * (len(names) > MOST_NAMED)
            raise NotFound(f"no door {typed[:60]!r} has been invited" + f", only {known}" * bool(known))
        return found

    def with_door(self, door: DoorEntry) -> Self:
        return self.model_copy(update={"doors": (*(each for each in self.doors if each.id != door.id), door)})

    def without(self, ids: set[str]) -> Self:
        doors = tuple(each for each in self.doors if each.id not in ids)
        return self.model_copy(update={"doors": doors, "removed": self.removed | ids})

    def with_lockdown(self, name: str, on: bool) -> Self:
        return self.model_copy(update={"locked_down": self.locked_down | {name} if on else self.locked_down - {name}})


def door_key(name: str) -> str:
    """A group may name a door in any letter case."""
    return " ".join(name.casefold().split())


def clean_door_name(typed: str) -> str:
    name = door_key(typed)
    if not re.fullmatch(r"\w[\w .'-]{0,39}", name):
        raise ApplianceError(f"a door's name has 1 to 40 letters, digits, spaces or hyphens, not {typed[:60]!r}")
    return name
