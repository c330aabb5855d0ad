"""Building a database from a backup's and from what can still be read of the site's own.

The site knows later than its backup, so its word counts wherever it has one: in its database, or else in its access
record. Those removed are never copied.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import TypeVar

from appliance.domain.errors import ApplianceError, Conflict
from appliance.domain.person import Person
from appliance.store.access_record import Recorded, changes_made, set_changes_made, with_recorded_shots
from appliance.store.audit import LOG_END, LOG_START
from appliance.store.ledger import Ledger
from appliance.store.people import TOMBSTONE, is_nobody, nobody
from appliance.store.store import Store
from appliance.store.usage import RUNNING

Value = TypeVar("Value")
WITH_THE_LOG = (LOG_START, LOG_END, RUNNING)


@dataclass(frozen=True)
class PeopleRow:
    """A row of the table `people`."""

    id: str
    salt: bytes


def readable(read: Callable[[], Value]) -> Value | None:
    try:
        return read()
    except (ApplianceError, ValueError, TypeError):
        return None


class Merge:
    """Fills `target` from the backup's store, `saved`, the site's, `own`, and the site's access record."""

    def __init__(self, target: Store, saved: Store, own: Store | None, recorded: Recorded) -> None:
        self._target, self._saved, self._own, self._recorded = target, saved, own, recorded
        self.notes: list[str] = []
        self.lossless = bool(own and own.sound())  # Whether the site's file is of no more use.
        self.log_kept = False  # Whether the log is the site's own.
        self.holds_erased = False  # Whether the site's file is from before an erasure.
        self.unconfirmed: list[int] = []  # Those whose access may have been narrowed since, for all that is known.
        self.settings_known = True  # The same for lockdown, operators and tokens.
        self.changes_here = readable(lambda: changes_made(own.database) if own else 0) or 0
        self._changes_known = max(self.changes_here, changes_made(saved.database))
        head = recorded.head
        self._record_current = bool(head and not recorded.behind and head.changes >= self._changes_known)
        self.backup_later = changes_made(saved.database) > max(self.changes_here, head.changes if head else 0)
        self._went_back = bool(own and head and head.changes > self.changes_here)

    def people(self, ledger: Ledger) -> None:
        saved, own = _people_rows(self._saved), _people_rows(self._own) if self._own else {}
        ledger |= self._recorded.ledger
        removed = ledger.removed | {row.id for row in (*saved.values(), *own.values()) if row.salt == TOMBSTONE}
        for number in saved.keys() & own.keys():
            entry = self._recorded.entries.get(number)
            if saved[number].salt == own[number].salt or saved[number].id in (own[number].id, entry and entry.id):
                own[number] = saved[number]  # Whatever damage has done to the id or the salt.
            else:
                raise Conflict(
                    f"user number {number} is one person here and another in the backup, so the two cannot be joined; "
                    "restore into an empty folder"
                )
        rows, returning, stay_removed = saved | own, [], 0
        highest_saved = self._saved.people.ledger().highest
        for number in range(1, max([ledger.highest, highest_saved, *rows]) + 1):
            row = rows.get(number, PeopleRow(nobody(number), TOMBSTONE))
            salt = TOMBSTONE if row.id in removed else row.salt
            self._target.database.run("INSERT INTO people VALUES (?, ?, ?)", [number, row.id, salt])
            was, now = readable(partial(self._saved.people.by_number, number)), self._record_here(number)
            entry = self._recorded.entries.get(number)
            recorded = entry.person(self._target.database.vault, salt) if entry else None
            words = filter(None, (now, recorded, was if self.backup_later else None))
            latest = max(words, key=attrgetter("revision"), default=was)
            if salt == TOMBSTONE:
                stay_removed += was is not None
                if gone := now or was:
                    self._target.people.remember_removal(gone)
                if now:
                    self.holds_erased = True
                    self.notes.append(f"{now.name} is removed, since their removal is on record.")
                elif number not in rows and number > highest_saved:
                    self.notes.append(f"User {number} was enrolled after the backup, and is no longer here.")
            elif latest and latest is now:
                self._keep(latest, was)
                if self._went_back and not (recorded and self._record_current):
                    self.unconfirmed.append(number)
            elif latest:
                self.lossless &= bool(now) or number not in own
                self.holds_erased |= bool(now)
                returning.append((latest, was, latest is recorded))
            else:
                self.lossless = False
                # Not a removal, so that another backup can still bring them back.
                spent = [nobody(number), TOMBSTONE, number]
                self._target.database.run("UPDATE people SET id = ?, salt = ? WHERE number = ?", spent)
                self.notes.append(f"User {number} cannot be read, here or in the backup; enrol them again.")
        # Where two lay claim to one card, the later word comes first.
        for person, was, on_record in sorted(returning, key=lambda each: not each[2]):
            self._bring_back(person, was, on_record)
        self._target.people.add_removal_marks(ledger.marks | self._saved.people.ledger().marks)
        self._recorded.remember_lost(self._target.people)
        if stay_removed:
            self.notes.append(f"Removed since the backup, and still removed: {stay_removed}.")

    def log(self) -> None:
        """Whole, from one side, so that its chain holds. The time that retention counts goes with it."""
        own = self._own
        if own and readable(lambda: self._copy_log(own)):
            self.log_kept = True
            return
        if own:
            self.lossless = False
            self.notes.append("The log here is damaged, so it now ends where the backup's does.")
        self._copy_log(self._saved)

    def settings(self) -> None:
        """Such as the bundle, lockdown, operators and tokens."""
        query, own = "SELECT name, value FROM settings", self._own
        here = readable(lambda: own.database.run(query)) if own else None
        for name, value in here or self._saved.database.run(query):
            if name not in WITH_THE_LOG:
                self._target.database.set(name, value)
        head = self._recorded.head
        if head and (self._record_current or self._went_back or not here):
            for name, value in head.settings.items():
                self._target.database.set(name, value)
        self._target.log.read_door_name()
        self.settings_known = self._record_current or bool(here and not self._went_back)
        set_changes_made(self._target.database, max(self._changes_known, head.changes if head else 0) + 1)

    def _copy_log(self, source: Store) -> bool:
        target = self._target.database
        for table in ("log", "milestones", "last_uses"):
            target.run(f"DELETE FROM {table}")
            target.copy_table(source.database, table)
        target.run("DELETE FROM last_uses WHERE person NOT IN (SELECT person FROM records)")
        for name in WITH_THE_LOG:
            target.set(name, source.database.setting(name) or "")
        return True

    def _record_here(self, number: int) -> Person | None:
        return readable(lambda: self._own.people.by_number(number) if self._own else None)

    def _keep(self, person: Person, was: Person | None) -> None:
        if person != was:
            cause = "differs" if was else "does not have them"
            self.notes.append(f"{person.name} is kept as they are here; the backup {cause}.")
        self._target.people.save(self._with_face(person, was))

    def _with_face(self, person: Person, was: Person | None) -> Person:
        """Copies the shots that they still have, from whichever side can give them."""
        if not person.spectra:
            return person
        target, own, number = self._target, self._own, person.number
        entry = self._recorded.entries.get(number)
        entry = entry if entry and entry.person(target.database.vault, target.people.salt(number)) == person else None
        here = self._record_here(number)
        if own and here == person and readable(lambda: target.faces.copy_from(own.faces, number)):
            return person
        self.lossless &= here != person
        source = own if own and here and entry and here != person else self._saved
        if readable(lambda: target.faces.copy_from(source.faces, number)):
            count = len(entry.shots) if entry else readable(lambda: own.faces.count_shots(number) if own else None)
            if source is self._saved and was and (person == was or self._same_face(person, was, count)):
                return person
            if entry and (left := with_recorded_shots(target, source.bundle, person, entry)).spectra:
                return left
        target.faces.drop_face(number)
        self.notes.append(f"The present face of {person.name} cannot be read, here or in the backup; enrol them again.")
        return person.model_copy(update={"spectra": ()})

    def _same_face(self, person: Person, was: Person, shots: int | None) -> bool:
        """Each enrolment adds a consent, and dropping a shot lowers their number."""
        return person.consents == was.consents and shots == self._saved.faces.count_shots(person.number)

    def _bring_back(self, person: Person, was: Person | None, on_record: bool) -> None:
        people = self._target.people
        if not (on_record and self._record_current):
            if person.visitor and person.visitor.uses_left is not None:
                people.remove(person.number)
                self.notes.append(f"The pass of {person.name} may have been used since the backup; issue a new one.")
                return
            self.unconfirmed.append(person.number)
        if on_record and person != was:
            self.notes.append(f"{person.name} was changed after the backup, and stays so.")
        person = self._with_face(person, was)
        for card in person.cards:
            if holder := people.by_card(card.number):
                self.notes.append(f"{person.name} is without card {card.number}, which now belongs to {holder.name}.")
                person = person.model_copy(update={"cards": tuple(each for each in person.cards if each != card)})
        try:
            people.save(person)
        except Conflict as error:
            raise Conflict(f"{person.label} of the backup cannot come back: {error}; remove or rename them") from error


def _people_rows(store: Store) -> dict[int, PeopleRow]:
    return {number: PeopleRow(id, salt) for number, id, salt in _rows(store) if not is_nobody(id)}


def _rows(store: Store) -> Iterator[tuple[int, str, bytes]]:
    """As far as they can be read."""
    with suppress(ApplianceError):
        yield from store.database.stream(
            "SELECT number, id, salt FROM people WHERE typeof(id) = 'text' AND typeof(salt) = 'blob'"
            " AND number BETWEEN 1 AND 1e7"
        )
