"""All that a head and its doors say to each other.

A field may be added if an earlier release can safely pass it over. Any other change needs the next `VERSION`.
"""

import hashlib
from collections.abc import Mapping
from functools import reduce
from operator import xor
from typing import Annotated, Literal, TypeAlias

from pydantic import ConfigDict, Field, JsonValue

from appliance.app.fleet.address import Login
from appliance.app.fleet.rules import Rules
from appliance.app.fleet.running_head import Errand
from appliance.app.fleet.travelling_face import TravellingFace
from appliance.domain.checked import Checked
from appliance.domain.person import Person

VERSION = 1
RULES = 0  # Stands among the user numbers for a door's rules.
# The fields of an event that travel as they are.
SENT = {"kind", "time", "actor", "attempt", "state", "message", "facts", "changes", "granted", "measures"}
Number: TypeAlias = Annotated[int, Field(ge=0, le=10**7)]
Sequence: TypeAlias = Annotated[int, Field(ge=0, lt=2**62)]
OldBoard: TypeAlias = Literal["erased", "out of reach"]

# A tag tells one state of a record from every other: a half for the person, and a half for their face.
Tag: TypeAlias = Annotated[str, Field(max_length=32)]
HALF = 12
LEFT, ERASED = "left", "erased"
UNKNOWN = "?" * HALF  # In place of a half that the door cannot vouch for.


def is_present(tag: str | None) -> bool:
    return tag not in (None, LEFT, ERASED)


def mark(number: int, tag: str | None) -> int:
    return 0 if tag is None else int.from_bytes(hashlib.blake2b(f"{number} {tag}".encode(), digest_size=8).digest())


def digest(tags: Mapping[int, str]) -> int:
    """Of all that a door holds. It can be kept up to date one `mark` at a time."""
    return reduce(xor, (mark(*each) for each in tags.items()), 0)


class Message(Checked):
    """The base of every message."""

    model_config = ConfigDict(extra="ignore")


class Cursor(Message):
    """A place in a log. The id tells a log that has gone back and been written on."""

    sequence: Sequence = 0
    id: str = ""


class Delivery(Message):
    """Head to door, through the stream: one person's record, their withdrawal, or the rules."""

    session: str  # Chosen by the door at the last comparison, so nothing from before counts.
    serial: int  # Rises within a session.
    number: Number
    tag: Tag
    urgent: bool  # It may take access away.
    heard: Sequence  # The head has acted on the door's log up to here. What follows, the door applies itself.
    memo: bytes  # Only the head can read it, and asks for it after a restore.
    person: dict[str, JsonValue] | None = None  # Read apart, so that a door can refuse one person of a later release.
    face: TravellingFace | None = None  # Left out if the door has it.
    rules: Rules | None = None
    lockdown: bool = False


class Report(Message):
    """Door to head, after each change and every few seconds."""

    link: str  # New with each connection.
    clock: float  # The door's monotonic clock, in which the head states an order's deadline.
    session: str
    serial: int
    digest: int
    busy: bool
    log_end: Sequence
    release: str = Field(max_length=40)
    faults: tuple[Annotated[str, Field(max_length=1000)], ...] = Field(default=(), max_length=10)
    status: JsonValue = None


# Questions from the head, and their answers.


class Compare(Message):
    """What do you hold? The first page begins a session."""

    kind: Literal["compare"] = "compare"
    start: int = 0


class Inventory(Message):
    """One page of a door's tags."""

    report: Report
    bundle: str
    tags: dict[Number, Tag]
    more: bool


class ReadMemos(Message):
    """Give back the memos that came with these records."""

    kind: Literal["memos"] = "memos"
    numbers: tuple[int, ...]


class Memos(Message):
    """As many of them as the door has."""

    memos: tuple[bytes, ...]


class ReadLog(Message):
    """Give the entries that follow this one."""

    kind: Literal["log"] = "log"
    after: Cursor


class LogEntry(Message):
    """An event, with people named by their ids, which a door knows only of those whom it has held."""

    sequence: Sequence
    id: str = Field(max_length=64)
    event: str  # As JSON. It is read apart, so that a head can note one entry of a later release and go on.
    people: dict[Literal["person", "claimed", "nearest"], str] = {}  # noqa: RUF012  pydantic copies it.
    history: bool = False  # From before the door joined.


class LogPage(Message):
    """The next entries of a door's log."""

    went_back: bool  # The door does not have the entry named, so these are its oldest.
    entries: tuple[LogEntry, ...] = Field(max_length=1000)
    end: Sequence


class ReadPictures(Message):
    """Give the pictures of the attempts among these entries."""

    kind: Literal["pictures"] = "pictures"
    after: int
    through: int


class Pictures(Message):
    """By their events' ids, and as far as one message holds them."""

    jpegs: dict[str, bytes]
    through: Sequence


class Order(Message):
    """Do this now, or never."""

    kind: Literal["order"] = "order"
    errand: Errand
    actor: str
    link: str
    deadline: float  # On the door's clock.


# Questions from a site that joins, and their answers.


class Newcomer(Message):
    """Someone whom a joining site brings."""

    person: Person
    face: TravellingFace | None = None


class Knock(Message):
    """Is my code good, and do any of these people clash with yours? It changes nothing."""

    kind: Literal["knock"] = "knock"
    claim: str
    people: tuple[Newcomer, ...] = ()


class Bring(Message):
    """Take these people, in these groups, but for those who clash."""

    kind: Literal["bring"] = "bring"
    claim: str
    rules: Rules
    people: tuple[Newcomer, ...]


class Verdict(Message):
    """The answer to both, by the people's ids."""

    name: str
    everyone: bool
    conflicts: dict[str, str]
    numbers: dict[str, Number]


class Enter(Message):
    """Make me one of your doors."""

    kind: Literal["enter"] = "enter"
    claim: str
    was: str | None = None  # Its id until now, if it is a joined door.


class Welcome(Message):
    """A door's own login and key."""

    name: str
    login: Login
    key: bytes = Field(repr=False)
    old_board: OldBoard | None = None  # The one that had this name.


class Question(Message):
    """Whatever waits for an answer. The answer is bound to the id, so an earlier one cannot stand in for it."""

    id: str
    body: Compare | ReadMemos | ReadLog | ReadPictures | Order | Knock | Bring | Enter = Field(discriminator="kind")
