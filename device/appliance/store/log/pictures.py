"""Pictures of attempts. They have a file of their own, which no backup holds and no card waits for."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from appliance.domain.errors import NotFound, StoreFailed
from appliance.domain.event import Event
from appliance.files import give_to_owner
from appliance.store.database import BUSY_SECONDS, Database
from appliance.store.people import TOMBSTONE, PeopleRepository

FILE_NAME = "site.pictures"
SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS pictures (
    id TEXT NOT NULL UNIQUE, sequence INTEGER NOT NULL, granted INTEGER NOT NULL, person INTEGER, claimed INTEGER,
    running REAL NOT NULL, time REAL, sealed BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS without_the_bytes ON pictures (id, sequence, granted, person, claimed, running, time);
"""
ROW_BYTES = 3 * 4096  # The most that a row and its keys take beyond the picture.
_DUE = "(running <= :running OR ifnull(time <= :time, 0) OR granted AND NOT :grants)"


@dataclass(frozen=True)
class Expiry:
    """Which pictures have had their time: those from before either of two moments, and perhaps all of grants."""

    running: float  # By the time that the daemon has run.
    time: float | None  # By the wall clock, while that is trusted.
    grants: bool  # Whether pictures of grants are kept at all.


class PictureRepository:
    """Keeps each picture under the id of its event, encrypted with the keys of the people whom the event names.

    So a removal makes it unreadable at once, even before `drop_orphans` has deleted it.
    """

    def __init__(self, database: Database) -> None:
        self._database, self.path = database, database.path.with_name(FILE_NAME)

    def add(self, entry: Event, jpeg: bytes, running: float, time: float | None, most_bytes: int) -> None:
        """`entry` is from the log. `time` is None if the clock is not trusted. The oldest pictures make room."""
        people = [who.number if who else None for who in (entry.person, entry.claimed)]
        try:
            sealed = self._database.vault.seal(self._salt(people), f"picture {entry.id}", jpeg)
        except NotFound:  # They have been removed meanwhile.
            return
        self.path.touch(0o600)
        give_to_owner(self.path, self.path.parent)
        with self._connected() as connection:
            connection.executescript(SCHEMA)
            self._shrink(connection, most_bytes - len(sealed) - ROW_BYTES)
            row = [entry.id, entry.sequence, bool(entry.granted), *people, running, time, sealed]
            connection.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def get(self, identity: str, expiry: Expiry) -> bytes | None:
        query = f"SELECT sealed, person, claimed FROM pictures WHERE id = :id AND NOT {_DUE}"
        for sealed, *people in self._run(query, vars(expiry) | {"id": identity}):
            with suppress(NotFound, StoreFailed):  # Its person has been removed, or it is damaged.
                return self._database.vault.unseal(self._salt(people), f"picture {identity}", sealed)
        return None

    def among(self, identities: Iterable[str], expiry: Expiry) -> set[str]:
        """Those of these events that have a picture."""
        query = f"SELECT id FROM pictures WHERE id IN (SELECT value FROM json_each(:ids)) AND NOT {_DUE}"
        return {each for (each,) in self._run(query, vars(expiry) | {"ids": json.dumps(list(identities))})}

    def drop_expired(self, expiry: Expiry, most_bytes: int) -> None:
        self._delete(_DUE, vars(expiry))
        if self.path.exists():
            with self._connected() as connection:
                self._shrink(connection, most_bytes)

    def drop_orphans(self) -> None:
        """Those whose person has been removed, or whose entry is older than the log's oldest."""
        if self.path.exists():
            removed = [each for (each,) in self._database.run("SELECT number FROM people WHERE salt = ?", [TOMBSTONE])]
            oldest = self._database.value("SELECT min(sequence) FROM log")
            gone = "IN (SELECT value FROM json_each(:removed))"
            condition = f"person {gone} OR claimed {gone} OR ifnull(sequence < :oldest, 1)"
            self._delete(condition, {"removed": json.dumps(removed), "oldest": oldest})

    def drop_unlogged(self) -> None:
        """Those whose entry a restore or damage has taken from the log."""
        logged = "SELECT 1 FROM log WHERE sequence = ? AND id = ?"
        rows = self._run("SELECT sequence, id FROM pictures", {})
        lost = [row[1] for row in rows if not self._database.value(logged, row)]
        self._delete("id IN (SELECT value FROM json_each(:lost))", {"lost": json.dumps(lost)})

    def drop_all(self) -> None:
        for path in (self.path.with_name(f"{FILE_NAME}-journal"), self.path):
            path.unlink(missing_ok=True)

    def _salt(self, people: Sequence[int | None]) -> bytes:
        return b"picture" + b"".join(map(PeopleRepository(self._database).salt, filter(None, people)))

    def _shrink(self, connection: sqlite3.Connection, most_bytes: int) -> None:
        excess, last = self.path.stat().st_size - most_bytes, None
        while excess > 0:
            for last, size in connection.execute("SELECT rowid, length(sealed) FROM pictures ORDER BY 1"):  # noqa: B007
                if (excess := excess - size) <= 0:
                    break
            if not connection.execute("DELETE FROM pictures WHERE rowid <= ?", [last]).rowcount:
                return
            excess = self.path.stat().st_size - most_bytes

    def _delete(self, condition: str, values: dict[str, object]) -> None:
        rows = f"SELECT rowid FROM pictures INDEXED BY without_the_bytes WHERE {condition}"
        self._run(f"DELETE FROM pictures WHERE rowid IN ({rows})", values)

    def _run(self, statement: str, values: dict[str, object]) -> list[Any]:
        if not self.path.exists():
            return []
        with self._connected() as connection:
            ready = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'without_the_bytes'").fetchall()
            return connection.execute(statement, values).fetchall() if ready else []

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            address = f"{self.path.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
                connection.execute("PRAGMA secure_delete = ON")
                yield connection
        except sqlite3.Error as error:
            damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            raise (DamagedPictures if damaged else StoreFailed)(f"{self.path}: {error}") from error


class DamagedPictures(StoreFailed):
    """Nothing can be erased from the file, so it must go whole."""
