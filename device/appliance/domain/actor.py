"""Who asks for something, and what they may ask for."""

from enum import StrEnum, auto

from pydantic import Field

from appliance.domain.checked import Checked
from appliance.domain.kinds import Role


class Permission(StrEnum):
    """A right that a command or a query needs."""

    LOG_IN = auto()  # All that someone may do who is not yet known.
    OWN_LOGIN = auto()  # Change one's own password and one-time codes.
    VIEW = auto()  # The door's state and camera, people, rules and the log.
    UNLOCK = auto()
    ACKNOWLEDGE_ALARMS = auto()
    ENROL = auto()  # Add a person, or shots of one who is known.
    ISSUE_PASSES = auto()
    LOCK_DOWN = auto()
    MANAGE_PEOPLE = auto()  # Change, remove, import and export them.
    MANAGE_RULES = auto()  # Groups, schedules and holidays.
    VIEW_PICTURES = auto()  # Of attempts.
    MANAGE_OPERATORS = auto()  # And tokens.
    MANAGE_SITE = auto()  # Bundles, backups, the rest of the config, and the installer's tools.


_VIEWER = frozenset({Permission.LOG_IN, Permission.OWN_LOGIN, Permission.VIEW})
_RECEPTIONIST = _VIEWER | {Permission.UNLOCK, Permission.ACKNOWLEDGE_ALARMS, Permission.ENROL, Permission.ISSUE_PASSES}
_MANAGER = _RECEPTIONIST | {
    Permission.LOCK_DOWN,
    Permission.MANAGE_PEOPLE,
    Permission.MANAGE_RULES,
    Permission.VIEW_PICTURES,
}
RIGHTS = {
    Role.viewer: _VIEWER,
    Role.receptionist: _RECEPTIONIST,
    Role.manager: _MANAGER,
    Role.owner: frozenset(Permission),
}


class Actor(Checked):
    """Whoever sends a command or a query. The interface that has identified them states their permissions."""

    name: str = Field(min_length=1, max_length=200)  # It is logged in the clear.
    permissions: frozenset[Permission]
    operator: str | None = None  # The name of the operator who has logged in, if one has.

    @classmethod
    def owner(cls, name: str) -> "Actor":
        return cls(name=name, permissions=RIGHTS[Role.owner])


DOOR = "door"  # The actor's name for what the daemon does by itself.
