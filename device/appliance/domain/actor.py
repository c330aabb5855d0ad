"""Who asks for something, and what they may ask for."""

from enum import StrEnum, auto

from pydantic import Field

from appliance.domain.checked import Checked


class Permission(StrEnum):
    """A right that a command or a query needs."""

    NOTE_LOGIN = auto()  # All that someone may do who has not logged in.
    VIEW = auto()  # The door's state and camera, people, and the log.
    UNLOCK = auto()
    LOCK_DOWN = auto()
    ENROL = auto()
    ISSUE_PASSES = auto()
    MANAGE_PEOPLE = auto()  # Change, remove, import and export them.
    MANAGE_SITE = auto()  # Bundles, backups, the config, the console's password, and the installer's tools.


class Actor(Checked):
    """Whoever sends a command or a query. The interface that has identified them states their permissions."""

    name: str = Field(min_length=1, max_length=200)  # It is logged in the clear.
    permissions: frozenset[Permission]

    @classmethod
    def owner(cls, name: str) -> "Actor":
        return cls(name=name, permissions=frozenset(Permission))


DOOR = "door"  # The actor's name for what the daemon does by itself.
