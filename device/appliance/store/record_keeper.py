"""Keeping the access record in step with the database."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import Event, EventKind, EventReason, fault_event
from appliance.store.access_record import (
    AccessRecord,
    Head,
    Recorded,
    changes_made,
    set_changes_made,
    with_recorded_shots,
)
from appliance.store.ledger import Ledger
from appliance.store.merge import readable
from appliance.store.people import TOMBSTONE, nobody
from appliance.store.store import Store

SITE_CHANGES = (
    EventKind.LOCKDOWN,
    EventKind.CONSOLE,
    EventKind.OPERATOR,
    EventKind.TOKEN,
    EventKind.BUNDLE,
    EventKind.FLEET,
)
BATCH = 100  # Entries that are mended under one hold of the lock.
TURN_SECONDS = 0.002  # Between two holds, or the same thread would take it again before one that waits.


class RecordKeeper:
    """Copies each change to the access record before anyone is told of it, and mends a record that differs."""

    def __init__(
        self, store: Store, path: Path, ledger_path: Path, locked: Callable[[], AbstractContextManager[object]]
    ) -> None:
        """`locked` gives the lock that guards `store`."""
        self._store, self._ledger_path, self._locked = store, ledger_path, locked
        self.record = AccessRecord(path, store.database.vault)
        self._missed = 0  # Changes that may not have been copied.

    @contextmanager
    def committing(self, touched: Collection[int], events: Collection[Event]) -> Iterator[None]:
        """The database's transaction, during which the caller fills `touched` and `events`.

        If the copy fails the change stands, and the record stays marked as behind. So it does when over `BATCH` people
        are touched, whom the caller has `mend` copy once the lock is free.
        """
        database, was_behind = self._store.database, False
        with database.transaction():
            yield
            changed = touched or any(event.kind in SITE_CHANGES for event in events)
            if changed:
                if events:  # A PIN guess logs nothing, and is no reason for a backup.
                    set_changes_made(database, changes_made(database) + 1)
                self._missed += 1
                was_behind = self.record.behind
                with suppress(OSError):
                    self.record.mark_behind(True)
        if changed and len(touched) <= BATCH:
            with suppress(ApplianceError, OSError):
                self.record.write(self._store, touched)
                self.record.mark_behind(was_behind)
                self._missed -= 1

    def start(self) -> None:
        """Before the site is used. A record that cannot be written keeps nobody out."""
        with suppress(ApplianceError, OSError):
            store, recorded = self._store, self.record.read()
            if recorded.head and recorded.head.changes > changes_made(store.database):
                self._roll_forward(store, recorded, recorded.head)
                store.database.scrub()
            lost = changes_made(store.database) and not (recorded.head or recorded.behind)
            self._mend(store, recorded, self._missed)
            if lost:
                message = (
                    f"{self.record.path.name} was damaged or missing, and has been written again; "
                    "if the database was put back from a copy, check who has access"
                )
                store.log.add(fault_event(EventReason.DAMAGED_DATA, message))

    def start_afresh(self) -> None:
        """Under the lock, once user numbers have changed hands."""
        self.record.mark_behind(True)
        self.record.path.unlink(missing_ok=True)
        self.start()

    def mend(self) -> None:
        """Without the lock, which it takes for a moment at a time."""
        with self._locked():
            missed = self._missed
        try:
            with Store(self._store.database.path, self._store.database.vault) as store:
                self._mend(store, self.record.read(), missed)
        except OSError as error:
            raise Unavailable(f"{self.record.path}: {error.strerror}") from error

    def _mend(self, store: Store, recorded: Recorded, missed: int) -> None:
        if recorded.head and recorded.head.changes > changes_made(store.database):
            raise Unavailable(f"{store.database.path}: is older than {self.record.path.name}; restart the daemon")
        if not self.record.sound():
            with self._locked():
                self.record.path.unlink(missing_ok=True)
            recorded = Recorded(None, {}, behind=True)
        numbers = recorded.differing(store.database)
        if numbers or recorded.behind or not recorded.head or recorded.head.changes < changes_made(store.database):
            with self._locked():
                self.record.mark_behind(True)
            for start in range(0, len(numbers) + 1, BATCH):
                with self._locked():
                    self.record.write(store, numbers[start : start + BATCH])
                time.sleep(TURN_SECONDS)
            with self._locked():
                self.record.mark_behind(self._missed != missed)
        store.people.ledger().add_to(self._ledger_path)

    def _roll_forward(self, store: Store, recorded: Recorded, head: Head) -> None:
        """For a database that has lost its write-ahead log, or has been replaced by an earlier copy."""
        database, people, later = store.database, store.people, []
        with database.transaction():
            for number, entry in sorted(recorded.entries.items()):
                # Someone enrolled since is lost, and their number stays spent.
                database.run("INSERT OR IGNORE INTO people VALUES (?, ?, ?)", [number, nobody(number), TOMBSTONE])
                here = readable(lambda: people.by_number(number))  # noqa: B023  Called at once.
                if entry.sealed is None:
                    people.remove(number)
                    if here:
                        people.remember_removal(here)
                elif here:
                    person = entry.person(database.vault, people.salt(number))
                    if person and person.revision > here.revision:
                        database.run("DELETE FROM handles WHERE person = ?", [number])  # Cards may have been swapped.
                        later.append(with_recorded_shots(store, store.bundle, person, entry))
            for person in later:
                people.save(person)
            people.add_removal_marks(Ledger.load(self._ledger_path).marks)
            recorded.remember_lost(people)
            for name, value in head.settings.items():
                database.set(name, value)
            store.log.read_door_name()
            set_changes_made(database, head.changes)
            message = "the database had gone back in time; changes to access are made again, later enrolments are lost"
            store.log.add(fault_event(EventReason.STORE_FAILED, message))
