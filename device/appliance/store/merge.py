"""Building a database from a backup's and from what can still be read of the site's own.

The site knows later than its backup, so its word counts wherever it has one. Those removed are never copied.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person
from appliance.store.database import LOG_END, LOG_START
from appliance.store.directory import TOMBSTONE
from appliance.store.ledger import Ledger
from appliance.store.store import Store
from appliance.store.usage import RUNNING

Value = TypeVar("Value")
WITH_THE_LOG = (LOG_START, LOG_END, RUNNING)
NOBODY = "spent-"  # Starts the id of a number that was given out, to whom is no longer known.


@dataclass(frozen=True)
class Seat:
    """A row of the table `people`."""

    id: str
    salt: bytes


def readable(read: Callable[[], Value]) -> Value | None:
    try:
        return read()
    except (ApplianceError, ValueError, TypeError):
        return None


class Merge:
    def __init__(self, target: Store, saved: Store, own: Store | None) -> None:
        self._target, self._saved, self._own = target, saved, own
        self.notes: list[str] = []
        self.lossless = bool(own and own.database.sound())  # Whether the site's file is of no more use.

    def people(self, ledger: Ledger) -> None:
        saved, own = _seats(self._saved), _seats(self._own) if self._own else {}
        removed = ledger.removed | {seat.id for seat in (*saved.values(), *own.values()) if seat.salt == TOMBSTONE}
        for number in saved.keys() & own.keys():
            if saved[number].salt == own[number].salt:
                own[number] = saved[number]  # Whatever damage has done to the id.
            elif saved[number].id != own[number].id:
                raise ApplianceError(
                    f"user number {number} is one person here and another in the backup, so the two cannot be joined; "
                    "restore into an empty folder"
                )
        seats, returning, stay_removed = saved | own, [], 0
        highest_saved = self._saved.people.ledger().highest
        for number in range(1, max([ledger.highest, highest_saved, *seats]) + 1):
            seat = seats.get(number, Seat(f"{NOBODY}{number}", TOMBSTONE))
            salt = TOMBSTONE if seat.id in removed else seat.salt
            self._target.database.run("INSERT INTO people VALUES (?, ?, ?)", [number, seat.id, salt])
            was, now = self._saved.people.by_number(number), self._record_here(number)
            if salt == TOMBSTONE:
                stay_removed += was is not None
                if now:
                    self.notes.append(f"{now.name} is removed, since their removal is on record.")
                elif number not in seats and number > highest_saved:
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
        if person.spectra and not readable(lambda: self._copy_face(own, person)):
            self.lossless = False
            # Each enrolment adds a consent, so the same consents mean the same face.
            if not (was and was.consents == person.consents and self._copy_face(self._saved, person)):
                person = person.model_copy(update={"spectra": ()})
                self.notes.append(f"The face of {person.name} cannot be read; enrol them again.")
        self._target.people.save(person)

    def _bring_back(self, person: Person) -> None:
        people = self._target.people
        if self._own:
            self.notes.append(f"{person.name} is as in the backup, since nothing of them can be read here.")
        if person.card and (holder := people.by_card(person.card)):
            self.notes.append(f"{person.name} has no card, since theirs now belongs to {holder.name}.")
            person = person.model_copy(update={"card": None})
        if people.by_name(person.name):
            raise ApplianceError(f"{person.name!r} is one person here and another in the backup; remove the one here")
        self._copy_face(self._saved, person)
        people.save(person)

    def _copy_face(self, source: Store, person: Person) -> bool:
        """All of it is read, and so decrypted, before any is written."""
        number, faces = person.number, self._target.biometrics
        bundles = source.database.run("SELECT DISTINCT bundle FROM templates WHERE person = ?", [number])
        templates = {bundle: dict(source.biometrics.templates(bundle, number))[number] for (bundle,) in bundles}
        crops = source.biometrics.crops(number)
        for bundle, template in templates.items():
            faces.save_template(number, bundle, template)
        for crop in crops:
            faces.add_crop(number, crop)
        return bool(templates or crops)


def _seats(store: Store) -> dict[int, Seat]:
    return {number: Seat(id, salt) for number, id, salt in _rows(store) if not id.startswith(NOBODY)}


def _rows(store: Store) -> Iterator[tuple[int, str, bytes]]:
    """As far as they can be read."""
    with suppress(ApplianceError):
        yield from store.database.stream(
            "SELECT number, id, salt FROM people WHERE typeof(id) = 'text' AND typeof(salt) = 'blob'"
            " AND number BETWEEN 1 AND 1e7"
        )
