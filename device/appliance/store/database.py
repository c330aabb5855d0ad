"""The SQLite file: its schema, its transactions and its failures."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from appliance.domain.errors import ApplianceError
from appliance.files import write_whole
from appliance.store.vault import RESTORE, Vault

SCHEMA_VERSION = 1
SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- Rows are only appended, and keep their size, so SQLite never leaves a stray copy of a salt.
-- A salt of zeros is the tombstone of a removed person.
CREATE TABLE people (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, salt BLOB NOT NULL);
CREATE TABLE records (person INTEGER PRIMARY KEY REFERENCES people, sealed BLOB NOT NULL);
CREATE TABLE lookups (digest BLOB PRIMARY KEY, person INTEGER NOT NULL REFERENCES people) WITHOUT ROWID;
CREATE INDEX lookups_by_person ON lookups (person);
CREATE TABLE templates (
    person INTEGER NOT NULL REFERENCES people, bundle TEXT NOT NULL, expert TEXT NOT NULL, sealed BLOB NOT NULL,
    UNIQUE (person, bundle, expert)
);
CREATE TABLE crops (person INTEGER NOT NULL REFERENCES people, sealed BLOB NOT NULL);
CREATE INDEX crops_by_person ON crops (person);
CREATE TABLE log (
    sequence INTEGER PRIMARY KEY, time REAL NOT NULL, event TEXT NOT NULL,
    person INTEGER REFERENCES people, claimed INTEGER REFERENCES people, details TEXT NOT NULL, chain BLOB NOT NULL
);
-- Retention goes by the seconds that the daemon has run, which no wrong clock can add to.
-- By each reading of them, the log had reached this sequence.
CREATE TABLE milestones (sequence INTEGER PRIMARY KEY, running REAL NOT NULL);
CREATE TABLE last_uses (person INTEGER PRIMARY KEY REFERENCES people, running REAL NOT NULL);
"""
# Signed settings: the sequence and chain of the entry before the oldest that is kept, and of the newest.
LOG_START, LOG_END = "log_start", "log_end"
UNWRITABLE = "the disk may be full, read-only or failing, or the file another user's; see `appliance doctor`"
CURES = {
    sqlite3.SQLITE_FULL: "free some space",
    sqlite3.SQLITE_READONLY: UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: UNWRITABLE,
    sqlite3.SQLITE_IOERR: UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: RESTORE,
    sqlite3.SQLITE_NOTADB: RESTORE,
}


class LaterRelease(ApplianceError):
    """The file is not damaged, only newer than this code."""


class Database:
    """One connection. Its user keeps threads from sharing it at the same moment."""

    def __init__(self, path: Path, vault: Vault, salvage: bool = False) -> None:
        self.path, self.vault = path, vault
        with self._translating():
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw", uri=True, isolation_level=None, check_same_thread=False
            )
        try:
            if salvage:
                self.run("PRAGMA writable_schema = ON")  # With this, SQLite reads what is left of a cut file.
            self._prepare()
        except ApplianceError:
            self.close()
            raise

    def _prepare(self) -> None:
        # FULL, because a removal lost in a power cut would give access back.
        for pragma in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
            self.run(f"PRAGMA {pragma}")
        version = self.value("PRAGMA user_version")
        schemas = f"(schema {version}; this release reads {SCHEMA_VERSION})"
        if version > SCHEMA_VERSION:
            raise LaterRelease(f"{self.path}: written by a later release {schemas}")
        if version != SCHEMA_VERSION:
            raise ApplianceError(f"{self.path}: not a site's database {schemas}; {RESTORE}")
        if self.setting("key_check") != _key_check(self.vault):
            raise ApplianceError(f"{self.path}: was made with another key than the one beside it; {RESTORE}")

    @staticmethod
    def create(path: Path, vault: Vault, bundle: str) -> None:
        draft = path.with_name(".partial-database")
        write_whole(draft, b"")  # SQLite gives its side files the same private mode.
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;")
            settings = {"key_check": _key_check(vault), "bundle": bundle}
            settings |= {name: _signed(vault, name, "0 00") for name in (LOG_START, LOG_END)}
            connection.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())
            connection.execute("PRAGMA journal_mode = WAL")
        write_whole(path, draft.read_bytes())
        draft.unlink()

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._translating():
            return self._connection.execute(statement, parameters).fetchall()

    def stream(self, statement: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        with self._translating():
            # Not `yield from`, which would close the cursor of an abandoned stream after its database.
            for row in self._connection.execute(statement, parameters):  # noqa: UP028
                yield row

    def value(self, statement: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, parameters)
        return rows[0][0] if rows else None

    def setting(self, name: str) -> str | None:
        value: str | None = self.value("SELECT value FROM settings WHERE name = ?", [name])
        return value

    def set(self, name: str, value: str) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])

    def signed(self, name: str) -> str | None:
        """A setting that only the key's holder can have made. None if it is missing or altered."""
        stored = str(self.setting(name))
        value = stored.rpartition(" ")[0]
        return value if stored == _signed(self.vault, name, value) else None

    def sign(self, name: str, value: str) -> None:
        self.set(name, _signed(self.vault, name, value))

    def copy_to(self, path: Path) -> None:
        """As it is at one moment, whoever writes meanwhile."""
        write_whole(path, b"")
        with self._translating(), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def copy_table(self, source: "Database", table: str) -> None:
        marks = ", ".join("?" * len(self.run(f"PRAGMA table_info({table})")))
        with self._translating():
            self._connection.executemany(
                f"INSERT INTO {table} VALUES ({marks})", source.stream(f"SELECT * FROM {table}")
            )

    def require_sound(self) -> None:
        if self.value("PRAGMA quick_check") != "ok":
            raise ApplianceError(f"{self.path}: damaged; {RESTORE}")

    def sound(self) -> bool:
        try:
            self.require_sound()
        except ApplianceError:
            return False
        return True

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One begun inside another is part of it."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several reads that see one moment."""
        self.run("SAVEPOINT reading")
        try:
            yield
        finally:
            self.run("RELEASE reading")

    def scrub(self) -> bool:
        """Empty the write-ahead log, which holds old pages. False if a long reader prevented it."""
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            cure = CURES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            raise ApplianceError(f"{self.path}: {error}" + (f"; {cure}" if cure else "")) from error


def _key_check(vault: Vault) -> str:
    return vault.digest("check", b"").hex()


def _signed(vault: Vault, name: str, value: str) -> str:
    return f"{value} {vault.digest('setting', f'{name} {value}'.encode()).hex()}"
