"""Taking a door's log into the head's, and acting on it. Both happen in one transaction, so each happens once."""

import json
from collections.abc import Callable
from contextlib import suppress

from appliance.app.fleet.commands import set_own_lockdown
from appliance.app.fleet.notes import read_note, write_note
from appliance.app.fleet.roster import DoorEntry, Roster
from appliance.app.log.unheard import HEAD
from appliance.app.transaction import Transaction
from appliance.domain.event import REASONS, Event, EventKind, EventReason, Named, fault_event
from appliance.domain.person import Person
from appliance.fleet import effects
from appliance.fleet.head.applied import Applied
from appliance.fleet.head.memos import is_remembered, stamp_now
from appliance.fleet.messages import RULES, SENT, Cursor, LogEntry, LogPage, Message
from appliance.store.store import Store

LATEST_TIME = 2**36  # Any later one could not be shown as a date.
MOST_EVENT_BYTES = 20_000


class Bookmark(Message):
    """How far the head has read one door's log."""

    cursor: Cursor = Cursor()
    stamp: Cursor = Cursor()  # The head's own log then. If a restore has lost that, it has lost these entries too.
    pictured: int = 0  # The pictures of attempts have been fetched up to this sequence.
    guesses: dict[int, int] = {}  # noqa: RUF012  By user number, the wrong PINs at this door since the last right one.

    @classmethod
    def load(cls, store: Store, door: DoorEntry) -> "Bookmark":
        found = read_note(store.database, f"bookmark {door.id}", cls)
        return found if found and is_remembered(store, found.stamp) else cls()


class Intake:
    """One page of one door's log. It can only narrow access, and only for people whom that door may hold."""

    def __init__(
        self, transaction: Transaction, door: DoorEntry, holds: Callable[[int], bool], bookmark: Bookmark
    ) -> None:
        self._transaction, self._store, self._door, self._holds = transaction, transaction.store, door, holds
        self._cursor, self._guesses = bookmark.cursor, dict(bookmark.guesses)
        self._pictured, self._applied = bookmark.pictured, Applied.load(self._store.database)
        self.events: list[Event] = []  # Those that are new here, but for the door's history.
        self.concerned: set[int] = set()  # What the door has changed for itself, and must be told the outcome of.

    def take(self, page: LogPage) -> Bookmark:
        applied = self._applied
        if page.went_back:
            self._report_gap(f"it has gone back from entry {self._cursor.sequence}, as after a restore")
            self._cursor, self._pictured = Cursor(), 0
        for entry in page.entries:
            if entry.sequence > self._cursor.sequence:
                self._pass_over(entry.sequence - 1)
                self._take_entry(entry)
                self._cursor = Cursor(sequence=entry.sequence, id=entry.id)
        if not page.entries and page.end > self._cursor.sequence:
            self._pass_over(page.end)
            self._cursor = Cursor(sequence=page.end)
        bookmark = Bookmark(
            cursor=self._cursor, stamp=stamp_now(self._store), pictured=self._pictured, guesses=self._guesses
        )
        write_note(self._store.database, f"bookmark {self._door.id}", bookmark)
        if self._applied is not applied:
            self._applied.save(self._store.database)
        return bookmark

    def _pass_over(self, through: int) -> None:
        """A log may begin anywhere, since retention drops its oldest entries."""
        first = self._cursor.sequence + 1
        if 1 < first <= through:
            self._report_gap(
                f"entry {first} is missing" if first == through else f"entries {first} to {through} are missing"
            )

    def _report_gap(self, what: str) -> None:
        self._transaction.log(fault_event(EventReason.LOG_GAP, f"the log of door {self._door.name}: {what}"))

    def _take_entry(self, entry: LogEntry) -> None:
        event = self._event_in(entry)
        # The last term lets SQLite use the index that only heads and their doors fill.
        known = self._store.database.value("SELECT 1 FROM log WHERE id = ? AND door != 'door'", [entry.id])
        if not known:
            event = event.model_copy(update={"sequence": self._store.log.add(event)})
        if entry.history:
            return
        self.events += [] if known else [event]
        if event.kind == EventKind.LOCKDOWN and event.state == "on" and event.actor != HEAD:
            self.concerned.add(RULES)
            if not known:
                self._lock_down(event)
        number = effects.concerned(event)
        person = self._store.people.or_placeholder(number) if number and self._holds(number) else None
        if person is None or self._store.people.is_damaged(person.number):
            return
        if event.kind == EventKind.CHANGED or effects.after(person, event) != person:
            self.concerned.add(person.number)
            if not known:
                self._act(person, event)

    def _is_first_time(self, event: Event, number: int) -> bool:
        """A restore may have lost an event from the log, and kept its effect or the operator's answer to it."""
        if event.id in self._applied:
            return False
        self._applied = self._applied.including(number, event.id)
        return True

    def _lock_down(self, event: Event) -> None:
        if self._is_first_time(event, RULES) and self._door.name not in Roster.load(self._store.database).locked_down:
            set_own_lockdown(self._transaction, self._door.name, True)

    def _act(self, person: Person, event: Event) -> None:
        transaction, changed = self._transaction, effects.after(person, event)
        if changed and effects.is_right_pin(event):  # It forgives only the guesses that were made at this door.
            changed = effects.with_guesses(changed, effects.guesses(changed) - self._guesses.pop(person.number, 0))
        elif changed and (more := effects.guesses(changed) - effects.guesses(person)):
            self._guesses[person.number] = min(self._guesses.get(person.number, 0), effects.guesses(person)) + more
        if not (effects.is_right_pin(event) or self._is_first_time(event, person.number)):
            return
        if changed is None:
            transaction.remove(person, EventReason.PASS_USED_UP)
        elif changed.suspended != person.suspended:
            transaction.save(person, changed, EventKind.CHANGED)
        elif changed.visitor != person.visitor:
            transaction.revise(person, changed)
        elif changed != person:  # A guess is no new revision, so that it makes no operator's form stale.
            self._store.people.save(changed)
            transaction.touched.add(person.number)

    def _event_in(self, entry: LogEntry) -> Event:
        own: dict[str, object] = {"id": entry.id, "door": self._door.name}
        people: dict[str, object] = {}
        for key, identity in entry.people.items():
            if number := self._store.database.value("SELECT number FROM people WHERE id = ?", [identity]):
                people[key] = number if key == "nearest" else self._named(number)
        with suppress(ValueError, TypeError, RecursionError):
            sent = dict(json.loads(entry.event[:MOST_EVENT_BYTES]))
            reason = REASONS.get(sent["reason"], EventReason.OTHER) if sent.get("reason") else None
            event = Event.model_validate(
                {key: sent[key] for key in SENT & sent.keys()} | {"reason": reason} | people | own
            )
            if 0 <= event.time < LATEST_TIME and event.model_dump_json():  # Both must hold for it to be shown.
                return event
        message = f"entry {entry.sequence} of this door's log cannot be read by the head's release"
        return fault_event(EventReason.OTHER, message).model_copy(update=own)

    def _named(self, number: int) -> Named:
        person = self._store.people.or_placeholder(number)
        return Named(number=number, name=person.name if person else f"(removed user {number})")
