"""Something that happened at a site, as the log keeps it and as listeners are told it."""

import time
import uuid
from enum import StrEnum, auto
from typing import TypeAlias

from pydantic import ConfigDict, Field, JsonValue

from appliance.domain.actor import DOOR
from appliance.domain.checked import Checked
from appliance.domain.reasons import Reason


class EventKind(StrEnum):
    """What an event is about."""

    # At the door.
    DECISION = auto()
    PROMPT = auto()
    LOCK = auto()
    EXIT = auto()
    CONTACT = auto()
    ALARM = auto()
    # The health of a part.
    STARTED = auto()
    FAULT = auto()
    VISION = auto()
    SENSOR = auto()
    READER = auto()
    PANEL = auto()
    MQTT = auto()
    WEBHOOK = auto()
    CONSOLE = auto()
    FLEET = auto()  # Also a door's invitation, joining and removal.
    # Administration.
    CREATED = auto()
    RESTORED = auto()
    UPGRADED = auto()
    CONFIG = auto()
    BUNDLE = auto()
    CLOCK = auto()
    LOGIN = auto()
    OPERATOR = auto()
    TOKEN = auto()
    RULES = auto()
    EXPORT = auto()
    BACKUP = auto()
    UNLOCK = auto()
    LOCKDOWN = auto()
    ACKNOWLEDGED = auto()
    ENROLLED = auto()
    CHANGED = auto()
    ERASED = auto()
    REMOVED = auto()
    PICTURE = auto()


class EventReason(StrEnum):
    """Why something other than a decision happened. As with `Reason`, the log stores a member's name."""

    # Why the lock was released.
    GRANT = "grant"
    UNLOCK_ORDER = "unlock order"
    EXIT_BUTTON = "exit button"
    FREE_ACCESS = "free access"
    # Alarms. Fire also releases the lock.
    FIRE = "fire"
    TAMPER = "tamper"
    FORCED = "forced"
    HELD_OPEN = "held open"
    LOST_CARD_TRIED = "lost card"
    GUESSING = "guessing"
    DAMAGED_DATA = "damaged data"
    DATABASE_OR_KEY = "database or key"
    CONFIG_SET_ASIDE = "bad config"
    DISK_FULL = "disk full"
    SILENT_DOOR = "silent door"
    RESTORED_RULES = "restored rules"
    # Why a remote unlock was refused.
    REMOTE_UNLOCK_OFF = "remote unlock is off"
    NO_TICKET = "the command has no ticket"
    RETAINED_COMMAND = "the command is retained"
    STALE_TICKET = "the command's ticket is used or stale"
    # Why someone's data was erased.
    FACE_UNUSED = "face unused"
    PASS_USED_UP = "the pass is used up"
    PASS_UNUSED = "the pass has long been unused"
    PASS_ENDED = "the pass has ended"
    LEARNED_FROM_DOOR = "a door knew of this, from after the backup"

    FACE_WANTED = "look at the camera"
    HOLD_STILL = "hold still for a moment"
    FACE_RETIRED = "their stored face is upside down or unclear, and is no longer matched"
    # These come with a message that says more.
    PART_FAILED = "a part has failed"
    STORE_FAILED = "the database has failed"
    BACKUP_FAILED = "the automatic backup has failed"
    PICTURES_FAILED = "pictures of attempts cannot be kept"
    BAD_CONFIG = "the config has an error"
    GARBLED_READ = "a reader sent neither a card nor a key"
    MISREAD_CARD = "an unknown card may be an enrolled one, read in another way"
    NOT_SENT_TO_PANEL = "a grant was not sent to the panel"
    LOG_GAP = "a door's log has a gap"
    OTHER = "another reason"


AnyReason: TypeAlias = Reason | EventReason


def code_of(reason: AnyReason) -> str:
    return reason.name.lower()


REASONS: dict[str, AnyReason] = {code_of(reason): reason for reason in (*Reason, *EventReason)}


class Named(Checked):
    """A person in an event. The log stores the number alone, so that removing someone need not rewrite it."""

    number: int
    name: str


class Measures(Checked):
    """What was measured during an attempt."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")

    score: float | None = None
    scores: dict[str, float] = Field(default_factory=dict)  # By expert.
    live: bool | None = None
    cues: dict[str, str] = Field(default_factory=dict)  # What each liveness cue said, by its name.
    frames: int = 0
    ms: float = 0.0


class FieldChange(Checked):
    """One thing about a person, before and after a change. Names, staff IDs and cards appear as fingerprints."""

    field: str
    old: JsonValue
    new: JsonValue


class Event(Checked):
    """One thing that happened. Apart from `person`, `claimed` and `source`, nothing in it may name anyone enrolled."""

    kind: EventKind
    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    time: float = Field(default_factory=lambda: time.time())
    door: str | None = None  # Filled in by the site's writer.
    actor: str | None = DOOR  # None where an entry from schema 1 did not say.
    attempt: str | None = None  # Shared by a card's prompt, its decision, and the release or alarm that follows.
    sequence: int | None = None  # Its place in the log, once it is read from there.
    has_picture: bool = False  # Known only of an entry that a query of the log has given.

    state: str | None = None  # Such as "released", "on" or "fault".
    reason: AnyReason | None = None
    message: str | None = None  # A fault's own words.
    person: Named | None = None
    facts: dict[str, JsonValue] = Field(default_factory=dict)  # Such as the name of a bundle.
    changes: tuple[FieldChange, ...] = ()

    # A decision's own.
    granted: bool | None = None
    claimed: Named | None = None  # Whose card, PIN or pass was given.
    nearest: int | None = None  # The user number of the best match, where nobody was accepted.
    measures: Measures | None = None
    source: str | None = None  # The camera, reader or file. It is not logged.

    monotonic: float = Field(default_factory=lambda: time.monotonic())  # For its age, whatever the wall clock does.


def health_event(kind: EventKind, fault: str | None, **facts: JsonValue) -> Event:
    """Tells that a part has become ready, or has a fault."""
    if fault:
        return Event(kind=kind, state="fault", reason=EventReason.PART_FAILED, message=fault, facts=facts)
    return Event(kind=kind, state="ready", facts=facts)


def fault_event(reason: EventReason, message: str) -> Event:
    return Event(kind=EventKind.FAULT, reason=reason, message=message)
