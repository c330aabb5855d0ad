"""The people of a site. All that is personal is encrypted, names included."""

import json
import os
import re
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from pydantic_core import from_json

from appliance.domain.credential import card_key
from appliance.domain.errors import Conflict, Cure, NotFound, StoreFailed
from appliance.domain.history import clues_in, clues_to
from appliance.domain.person import USER_NUMBER, Person, first_name_first, name_key
from appliance.store.database import Database
from appliance.store.ledger import Ledger

TOMBSTONE = bytes(32)
NOBODY = "spent-"  # Starts the id of a number that was given out, to whom is not known here.
REMOVED = "removed "  # Starts the name of a setting that is a mark of a removal.
PERSONAL_TABLES = ("records", "handles", "templates", "shot_vectors", "shots", "last_uses")
MOST_NAMED = 10  # In the error for a reference that fits several people.
_RECORDS = "SELECT number, salt, sealed FROM records JOIN people ON number = person"


def nobody(number: int) -> str:
    """As long as a person's id, so that a door can give the row to someone without moving it."""
    return f"{NOBODY}{number:030}"


def is_nobody(identity: object) -> bool:
    return str(identity).startswith(NOBODY)


def _mark(digest: bytes) -> str:
    return digest[:5].hex()


class PeopleRepository:
    """Finds, saves and removes people, and keeps their cards and staff IDs unique."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __iter__(self) -> Iterator[Person]:
        """All whose records can be read. `numbers` also has the others."""
        for row in self._database.run(f"{_RECORDS} ORDER BY number"):
            with suppress(StoreFailed):
                yield self._open(*row)

    def names(self) -> Iterator[tuple[int, str]]:
        """With their user numbers. It is quicker than reading everyone whole."""
        for number, salt, sealed in self._database.run(_RECORDS):
            with suppress(StoreFailed):
                yield number, from_json(self._database.vault.unseal(salt, "record", sealed))["name"]

    def numbers(self) -> list[int]:
        """Of everyone who has not been removed."""
        rows = self._database.run("SELECT number FROM people WHERE salt != ? ORDER BY 1", [TOMBSTONE])
        return [number for (number,) in rows]

    def marks(self) -> dict[int, int]:
        """For everyone who has not been removed, a number that changes with any byte of their record."""
        query = (
            "SELECT number, CAST(salt AS BLOB), CAST(sealed AS BLOB)"
            " FROM people LEFT JOIN records ON number = person WHERE salt != ?"
        )
        return {row[0]: hash(row) for row in self._database.stream(query, [TOMBSTONE])}

    def is_damaged(self, number: int) -> bool:
        """Whether they have not been removed, and yet have no record that can be read."""
        with suppress(StoreFailed):
            if self.by_number(number):
                return False
        return bool(self._database.value("SELECT 1 FROM people WHERE number = ? AND salt != ?", [number, TOMBSTONE]))

    def or_placeholder(self, number: int | None) -> Person | None:
        """Someone whose record is damaged comes as a placeholder, to be named or removed, and never to be saved."""
        with suppress(StoreFailed):
            if person := self.by_number(number):
                return person
        if number is None or not self.is_damaged(number):
            return self.by_number(number)
        identity = self._database.value("SELECT id FROM people WHERE number = ?", [number])
        name = f"(damaged record of user {number})"
        return Person(id=identity, number=number, name=name, factors="face", consents=(), suspended=True)

    def by_number(self, number: int | None) -> Person | None:
        rows = self._database.run(f"{_RECORDS} WHERE number = ?", [number])
        return self._open(*rows[0]) if rows else None

    def by_id(self, identity: str) -> Person | None:
        return self.by_number(self._number_of(identity))

    def by_card(self, card: str) -> Person | None:
        """Its holder, even if the card is lost."""
        return next(self._with_handle("card", card_key(card)), None)

    def by_staff_id(self, staff_id: str) -> Person | None:
        return next(self._with_handle("staff ID", name_key(staff_id)), None)

    def called(self, name: str) -> list[Person]:
        return list(self._with_handle("name", name_key(name)))

    def visitors(self) -> list[Person]:
        """One whose record is damaged is left out, and so cannot enter."""
        found = []
        for number in self._numbers_with("visitor", ""):
            with suppress(StoreFailed):
                found.append(self.by_number(number))
        return list(filter(None, found))

    def get(self, identity: str, revision: int | None = None, damaged_too: bool = False) -> Person:
        """With a revision, only if they have not been changed since."""
        person = self.or_placeholder(self._number_of(identity)) if damaged_too else self.by_id(identity)
        if person is None:
            raise NotFound("this person is not enrolled here, or has been removed", Cure.LIST_PEOPLE)
        if revision not in (None, person.revision):
            raise Conflict(f"{person.name!r} has been changed meanwhile, so this was not stored", Cure.LOOK_AGAIN)
        return person

    def find(self, reference: str, damaged_too: bool = False) -> Person:
        """By name, staff ID, user number or id. `user:7` is always the user number."""
        key = name_key(reference)
        if number := USER_NUMBER.fullmatch(key):
            numbers: list[int | None] = [int(number[1])]
        else:
            numbers = [int(key) if re.fullmatch("[0-9]{1,12}", key) else None, self._number_of(key)]
            numbers += [*self._numbers_with("name", key), *self._numbers_with("staff ID", key)]
        found = map(self.or_placeholder if damaged_too else self.by_number, numbers)
        fitting = sorted({person.number: person for person in found if person}.items())
        if not fitting:
            raise NotFound(f"nobody is enrolled as {reference!r}", Cure.LIST_PEOPLE)
        if len(fitting) > 1:
            labels = ", ".join(person.label for _, person in fitting[:MOST_NAMED])
            raise Conflict(f"{reference!r} fits {len(fitting)} people: {labels}", Cure.PICK_PERSON)
        return fitting[0][1]

    def reserve(self) -> tuple[str, int]:
        """A new person's id and user number."""
        identity = str(uuid.uuid4())
        self._database.run("INSERT INTO people (id, salt) VALUES (?, ?)", [identity, os.urandom(len(TOMBSTONE))])
        return identity, self._database.value("SELECT last_insert_rowid()")

    def save(self, person: Person, unique: bool = True) -> None:
        """Without `unique`, for a head's records, of which two may clash until both have arrived."""
        database = self._database
        handles = [("name", name_key(person.name)), *(("card", card_key(card.number)) for card in person.cards)]
        if person.staff_id:
            handles.append(("staff ID", name_key(person.staff_id)))
        if person.visitor:
            handles.append(("visitor", ""))
        with database.transaction():
            database.run("DELETE FROM handles WHERE person = ?", [person.number])
            if unique:
                self._require_unique(person)
            for handle in handles:
                database.run("INSERT INTO handles VALUES (?, ?)", [self._digest(*handle), person.number])
            sealed = database.vault.seal(self.salt(person.number), "record", person.model_dump_json().encode())
            database.run("INSERT OR REPLACE INTO records VALUES (?, ?)", [person.number, sealed])

    def remove(self, number: int) -> None:
        """Delete all that is theirs, and the salt of their key, so that no stray copy can be read either."""
        with self._database.transaction():
            for table in PERSONAL_TABLES:
                self._database.run(f"DELETE FROM {table} WHERE person = ?", [number])
            self._database.run("UPDATE people SET salt = ? WHERE number = ?", [TOMBSTONE, number])

    def remember_removal(self, person: Person) -> None:
        """For `was_removed`."""
        self.add_removal_marks(self.removal_marks(person))

    def remember_handles(self, number: int) -> None:
        """The same for someone of whom nothing can be read. Call it before `remove`."""
        rows = self._database.run("SELECT CAST(digest AS BLOB) FROM handles WHERE person = ?", [number])
        self.add_removal_marks(_mark(digest) for (digest,) in rows)

    def removal_marks(self, person: Person) -> frozenset[str]:
        """Short keyed hashes of all that they have been known by."""
        return frozenset(_mark(self._digest("removed", clue)) for clue in (() if person.visitor else clues_to(person)))

    def add_removal_marks(self, marks: Iterable[str]) -> None:
        """They are tied to no user number."""
        for mark in sorted(marks):
            self._database.set(REMOVED + mark, "")

    def was_removed(self, name: str, staff_id: str | None, cards: Collection[str] = ()) -> bool:
        """Whether an operator has removed someone of this name or staff ID, or with this card and part of the name."""
        # Handles, and marks from before there were clues, have a name as it was spelt.
        spellings = {name_key(name), first_name_first(name)}
        keys = [("removed", clue) for clue in clues_in(name, staff_id, cards) | {f"name {each}" for each in spellings}]
        keys += [*(("name", each) for each in spellings), *(("card", card_key(card)) for card in cards)]
        keys += [("staff ID", name_key(staff_id))] if staff_id else []
        names = [REMOVED + _mark(self._digest(*key)) for key in keys]
        query = "SELECT 1 FROM settings WHERE name IN (SELECT value FROM json_each(?))"
        return bool(self._database.value(query, [json.dumps(names)]))

    def release_card(self, card: str) -> None:
        """So that two people can swap cards. Save its holder in the same transaction."""
        self._database.run("DELETE FROM handles WHERE digest = ?", [self._digest("card", card_key(card))])

    def fingerprint(self, number: int, value: str) -> str:
        """Stands for a name, staff ID or card in the log. Once the person is removed, it can be matched to nothing."""
        return "#" + self._database.vault.digest("fingerprint", self.salt(number) + value.encode()).hex()[:6]

    def ledger(self) -> Ledger:
        removed = self._database.run(
            "SELECT id FROM people WHERE salt = ? AND id NOT GLOB ?", [TOMBSTONE, f"{NOBODY}*"]
        )
        highest = self._database.value("SELECT coalesce(max(number), 0) FROM people")
        marks = self._database.run("SELECT name FROM settings WHERE name GLOB ?", [REMOVED + "[0-9a-f]" * 10])
        return Ledger(
            highest=highest,
            removed=frozenset(identity for (identity,) in removed),
            marks=frozenset(name.removeprefix(REMOVED) for (name,) in marks),
        )

    def salt(self, number: int) -> bytes:
        salt: bytes | None = self._database.value("SELECT salt FROM people WHERE number = ?", [number])
        if salt is None or salt == TOMBSTONE:
            raise NotFound(f"user number {number} has been removed")
        return salt

    def require_free(self, card: str, but: Collection[int] = ()) -> None:
        """Nobody may hold the card but those with these user numbers."""
        if (holder := self.by_card(card)) and holder.number not in but:
            lost = " and is marked as lost" if (theirs := holder.card(card)) and theirs.lost else ""
            raise Conflict(f"card {card} already belongs to {holder.label}{lost}", field="cards")

    def _require_unique(self, person: Person) -> None:
        for card in person.cards:
            self.require_free(card.number)
        if person.staff_id and (holder := self.by_staff_id(person.staff_id)):
            raise Conflict(f"the staff ID {person.staff_id!r} already belongs to {holder.label}", field="staff_id")
        if not (person.staff_id or person.visitor) and not self._unchanged_name(person):
            for other in self.called(person.name):
                if not (other.staff_id or other.visitor):
                    raise Conflict(f"the name already belongs to {other.label}", Cure.GIVE_STAFF_ID, "name")

    def _unchanged_name(self, person: Person) -> bool:
        """Then a namesake's damaged record cannot keep this person from being saved."""
        before = self.by_number(person.number)
        return before is not None and (before.name, before.staff_id) == (person.name, person.staff_id)

    def _with_handle(self, kind: str, key: str) -> Iterator[Person]:
        return filter(None, map(self.by_number, self._numbers_with(kind, key)))

    def _numbers_with(self, kind: str, key: str) -> list[int]:
        rows = self._database.run("SELECT person FROM handles WHERE digest = ? ORDER BY 1", [self._digest(kind, key)])
        return [number for (number,) in rows]

    def _number_of(self, identity: str) -> int | None:
        number: int | None = self._database.value("SELECT number FROM people WHERE id = ?", [identity])
        return number

    def _digest(self, kind: str, key: str) -> bytes:
        return self._database.vault.digest(kind, key.encode())

    def _open(self, number: int, salt: bytes, sealed: bytes) -> Person:
        try:
            return Person.model_validate_json(self._database.vault.unseal(salt, "record", sealed))
        except StoreFailed as error:
            raise error.reworded(f"the record of user {number} is damaged") from error
