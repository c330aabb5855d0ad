"""The people of a site. All that is personal is encrypted, names included."""

import os
import uuid
from collections.abc import Iterator

from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person, card_key, name_key
from appliance.store.database import Database
from appliance.store.ledger import Ledger

TOMBSTONE = bytes(32)
_RECORDS = "SELECT salt, sealed FROM records JOIN people ON number = person"


class Directory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __iter__(self) -> Iterator[Person]:
        return (self._open(*row) for row in self._database.run(f"{_RECORDS} ORDER BY number"))

    def by_number(self, number: int | None) -> Person | None:
        rows = self._database.run(f"{_RECORDS} WHERE number = ?", [number])
        return self._open(*rows[0]) if rows else None

    def by_name(self, name: str) -> Person | None:
        return self._look_up(self._name_digest(name))

    def by_card(self, card: str) -> Person | None:
        return self._look_up(self._card_digest(card))

    def named(self, name: str) -> Person:
        person = self.by_name(name)
        if person is None:
            raise ApplianceError(f"nobody is enrolled as {name!r}; see `appliance people list`")
        return person

    def reserve(self) -> tuple[str, int]:
        """A new person's id and user number."""
        identity = str(uuid.uuid4())
        self._database.run("INSERT INTO people (id, salt) VALUES (?, ?)", [identity, os.urandom(len(TOMBSTONE))])
        return identity, self._database.value("SELECT last_insert_rowid()")

    def save(self, person: Person) -> None:
        database = self._database
        digests = {f"the name {person.name!r}": self._name_digest(person.name)}
        if person.card:
            digests[f"card {person.card}"] = self._card_digest(person.card)
        with database.transaction():
            database.run("DELETE FROM lookups WHERE person = ?", [person.number])
            for what, digest in digests.items():
                if holder := self._look_up(digest):
                    raise ApplianceError(f"{what} already belongs to {holder.name!r}")
                database.run("INSERT INTO lookups VALUES (?, ?)", [digest, person.number])
            sealed = database.vault.seal(self.salt(person.number), "record", person.model_dump_json().encode())
            database.run("INSERT OR REPLACE INTO records VALUES (?, ?)", [person.number, sealed])

    def remove(self, number: int) -> None:
        """Delete all that is theirs, and the salt of their key, so that no stray copy can be read either."""
        with self._database.transaction():
            for table in ("records", "lookups", "templates", "crops", "last_uses"):
                self._database.run(f"DELETE FROM {table} WHERE person = ?", [number])
            self._database.run("UPDATE people SET salt = ? WHERE number = ?", [TOMBSTONE, number])

    def release_card(self, card: str) -> None:
        """So that two people can swap cards. Save its holder in the same transaction."""
        self._database.run("DELETE FROM lookups WHERE digest = ?", [self._card_digest(card)])

    def ledger(self) -> Ledger:
        removed = self._database.run("SELECT id FROM people WHERE salt = ?", [TOMBSTONE])
        highest = self._database.value("SELECT coalesce(max(number), 0) FROM people")
        return Ledger(highest=highest, removed=frozenset(identity for (identity,) in removed))

    def salt(self, number: int) -> bytes:
        salt: bytes | None = self._database.value("SELECT salt FROM people WHERE number = ?", [number])
        if salt is None or salt == TOMBSTONE:
            raise ApplianceError(f"user number {number} has been removed")
        return salt

    def _look_up(self, digest: bytes) -> Person | None:
        return self.by_number(self._database.value("SELECT person FROM lookups WHERE digest = ?", [digest]))

    def _name_digest(self, name: str) -> bytes:
        return self._database.vault.digest("name", name_key(name).encode())

    def _card_digest(self, card: str) -> bytes:
        return self._database.vault.digest("card", card_key(card).encode())

    def _open(self, salt: bytes, sealed: bytes) -> Person:
        return Person.model_validate_json(self._database.vault.unseal(salt, "record", sealed))
