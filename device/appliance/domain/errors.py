"""The failures that users are shown. Each has a kind, and may name a cure, which each interface words itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError


class Cure(StrEnum):
    """What the user can do about an error. The terminal words it as a command, and the console as a page."""

    MAKE_SITE = auto()
    CHANGE_BUNDLE = auto()
    FORCE_BUNDLE = auto()
    RESTORE = auto()
    RUN_DOCTOR = auto()
    START_DAEMON = auto()
    STOP_DAEMON = auto()
    ACCEPT_CONFIG = auto()
    RESTART_DAEMON = auto()
    READ_LOG = auto()
    CHECK_LOG = auto()
    END_LOCKDOWN = auto()
    ADD_GROUP = auto()
    LIST_PEOPLE = auto()
    PICK_PERSON = auto()
    LOOK_AGAIN = auto()
    GIVE_CONSENT = auto()
    GIVE_CREDENTIAL = auto()
    GIVE_STAFF_ID = auto()
    SAY_WHICH_NAMESAKE = auto()
    FORGET_LOST_CARD = auto()
    ENROL_FACE = auto()
    REPLACE_FACE = auto()
    IMPORT_FOLDERS = auto()
    ADD_SHOTS = auto()
    DROP_SHOT = auto()
    CHANGE_TERMS = auto()
    SET_PIN = auto()
    ASK_HEAD = auto()
    MAKE_HEAD = auto()
    NAME_COLUMN = auto()
    NAME_WORKSHEET = auto()
    GIVE_DATE_ORDER = auto()
    APPROVE_IMPORT = auto()


class ApplianceError(Exception):
    """A failure that the user can mend, in one line that names the cause. This base class stands for bad input."""

    kind: ClassVar[str] = "invalid"

    def __init__(self, message: str, cure: Cure | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.cure = cure
        self.field = field  # Of the request, where one is at fault, so that a form can show the error beside it.

    def reworded(self, message: str) -> Self:
        """The same kind of error with the same cure, for adding where it happened."""
        return type(self)(message, self.cure, self.field)


class NotFound(ApplianceError):
    """What was named does not exist, or no longer does."""

    kind = "not_found"


class Conflict(ApplianceError):
    """The request is well formed, but clashes with what the site holds."""

    kind = "conflict"


class Unavailable(ApplianceError):
    """A part of the site is damaged, busy or not running."""

    kind = "unavailable"


class StoreFailed(Unavailable):
    """The database or its key cannot be read or written."""


class Forbidden(ApplianceError):
    """The actor lacks the permission."""

    kind = "forbidden"


ERROR_KINDS = {error.kind: error for error in (ApplianceError, NotFound, Conflict, Unavailable, Forbidden)}


@contextmanager
def concerning(field: str) -> Iterator[None]:
    """An error inside is about this field of the request."""
    try:
        yield
    except ApplianceError as error:
        error.field = field
        raise


def describe_invalid(error: "ValidationError", model: "type[BaseModel] | None" = None) -> str:
    """Name the first offending key, and say what was expected of it. Values are left out: some are secrets."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = _keys_at(model, problem["loc"][:-1])
        message = f"unknown key; expected one of {', '.join(known)}" if known else "unknown key"
    return f"{key}: {message}" if key else message


def _keys_at(kind: Any, path: tuple[int | str, ...]) -> list[str]:
    fields = getattr(kind, "model_fields", None)
    if fields is None:  # A list, a table or an optional value: look at what it holds.
        return [key for inner in get_args(kind) for key in _keys_at(inner, path)]
    while path and path[0] not in fields:
        path = path[1:]
    return _keys_at(fields[str(path[0])].annotation, path[1:]) if path else list(fields)
