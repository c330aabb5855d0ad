"""Building a database from a backup's and from what can still be read of the site's own.

The site knows later than its backup, so its word counts wherever it has one. Those removed are never copied.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from appliance.domain.errors import ApplianceError, Conflict
from appliance.domain.person import Person
from appliance.store.audit import LOG_END, LOG_START
from appliance.store.ledger import Ledger
from appliance.store.people import TOMBSTONE
from appliance.store.store import Store
from appliance.store.usage import RUNNING

Value = TypeVar("Value")
WITH_THE_LOG = (LOG_START, LOG_END, RUNNING)
NOBODY = "spent-"  # Starts the id of a number that was given out, to whom is no longer known.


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
    """Fills `target` from the backup's store, `saved`, and the site's, `own`, and notes how they differ."""

    def __init__(self, target: Store, saved: Store, own: Store | None) -> None:
        self._target, self._saved, self._own = target, saved, own
        self.notes: list[str] = []
        self.lossless = bool(own and own.sound())  # Whether the site's file is of no more use.

    def people(self, ledger: Ledger) -> None:
        saved, own = _people_rows(self._saved), _people_rows(self._own) if self._own else {}
        removed = ledger.removed | {row.id for row in (*saved.values(), *own.values()) if row.salt == TOMBSTONE}
        for number in saved.keys() & own.keys():
            if saved[number].salt == own[number].salt:
                own[number] = saved[number]  # Whatever damage has done to the id.
            elif saved[number].id != own[number].id:
                raise Conflict(
                    f"user number {number} is one person here and another in the backup, so the two cannot be joined; "
                    "restore into an empty folder"
                )
        rows, returning, stay_removed = saved | own, [], 0
        highest_saved = self._saved.people.ledger().highest
        for number in range(1, max([ledger.highest, highest_saved, *rows]) + 1):
            row = rows.get(number, PeopleRow(f"{NOBODY}{number}", TOMBSTONE))
            salt = TOMBSTONE if row.id in removed else row.salt
            self._target.database.run("INSERT INTO people VALUES (?, ?, ?)", [number, row.id, salt])
            was, now = self._saved.people.by_number(number), self._record_here(number)
            if salt == TOMBSTONE:
                stay_removed += was is not None
                if now:
                    self.notes.append(f"{now.name} is removed, since their removal is on record.")
                elif number not in rows and number > highest_saved:
                    self.notes.append(f"User {number} was enrolled after the backup, and is no longer here.")
            elif now:
                self._keep(now, was)
            elif was:
                self.lossless &= number not in own
                returning.append(was)
            else:
                self.lossless = False
                self._target.people.remove(number)
                self.notes.append(f"User {number} was enrolled after the backup and cannot be read; enrol them again.")
        for person in returning:
            self._bring_back(person)
        if stay_removed:
            self.notes.append(f"Removed since the backup, and still removed: {stay_removed}.")

    def log(self) -> None:
        """Whole, from one side, so that its chain holds. The time that retention counts goes with it."""
        own = self._own
        if own and readable(lambda: self._copy_log(own)):
            return
        if own:
            self.lossless = False
            self.notes.append("The log here is damaged, so it now ends where the backup's does.")
        self._copy_log(self._saved)

    def settings(self) -> None:
        """Such as the bundle, lockdown and the console's password."""
        query, own = "SELECT name, value FROM settings", self._own
        here = readable(lambda: own.database.run(query)) if own else None
        for name, value in here or self._saved.database.run(query):
            if name not in WITH_THE_LOG:
                self._target.database.set(name, value)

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
        own = self._own
        assert own
        if person != was:
            cause = "differs" if was else "does not have them"
            self.notes.append(f"{person.name} is kept as they are here; the backup {cause}.")
        faces = self._target.faces
        if person.spectra and not readable(lambda: faces.copy_from(own.faces, person.number)):
            self.lossless = False
            if not (was and self._same_face(own, person, was) and faces.copy_from(self._saved.faces, person.number)):
                person = person.model_copy(update={"spectra": ()})
                self.notes.append(f"The face of {person.name} cannot be read; enrol them again.")
        self._target.people.save(person)

    def _same_face(self, own: Store, person: Person, was: Person) -> bool:
        """Each enrolment adds a consent, and dropping a shot lowers their number."""
        shots = readable(lambda: own.faces.count_shots(person.number))
        return person.consents == was.consents and shots in (None, self._saved.faces.count_shots(person.number))

    def _bring_back(self, person: Person) -> None:
        people = self._target.people
        if person.visitor and person.visitor.uses_left is not None:
            people.remove(person.number)
            self.notes.append(f"The pass of {person.name} may have been used since the backup; issue a new one.")
            return
        if self._own:
            self.notes.append(f"{person.name} is as in the backup, since nothing of them can be read here.")
        for card in person.cards:
            if holder := people.by_card(card.number):
                self.notes.append(f"{person.name} is without card {card.number}, which now belongs to {holder.name}.")
                person = person.model_copy(update={"cards": tuple(each for each in person.cards if each != card)})
        self._target.faces.copy_from(self._saved.faces, person.number)
        try:
            people.save(person)
        except Conflict as error:
            raise Conflict(f"{person.label} of the backup cannot come back: {error}; remove or rename them") from error


def _people_rows(store: Store) -> dict[int, PeopleRow]:
    return {number: PeopleRow(id, salt) for number, id, salt in _rows(store) if not id.startswith(NOBODY)}


def _rows(store: Store) -> Iterator[tuple[int, str, bytes]]:
    """As far as they can be read."""
    with suppress(ApplianceError):
        yield from store.database.stream(
            "SELECT number, id, salt FROM people WHERE typeof(id) = 'text' AND typeof(salt) = 'blob'"
            " AND number BETWEEN 1 AND 1e7"
        )
