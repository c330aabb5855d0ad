"""The SQLite file: its schema, its transactions and its failures."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from appliance.errors import ApplianceError
from appliance.files import write_whole
from appliance.store.vault import Vault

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
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, event TEXT NOT NULL,
    person INTEGER REFERENCES people, claimed INTEGER REFERENCES people, details TEXT NOT NULL, chain BLOB NOT NULL
);
"""


class Database:
    """One connection. Its user keeps threads from sharing it at the same moment."""

    def __init__(self, path: Path, vault: Vault) -> None:
        self.path, self.vault = path, vault
        with self._translating():
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw", uri=True, isolation_level=None, check_same_thread=False
            )
        # FULL, because a removal lost in a power cut would give access back.
        for pragma in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
            self.run(f"PRAGMA {pragma}")
        version = self.value("PRAGMA user_version")
        if version != SCHEMA_VERSION:
            cause = "written by a later release" if version > SCHEMA_VERSION else "not a site's database"
            raise ApplianceError(f"{path}: {cause} (schema {version}; this release reads {SCHEMA_VERSION})")
        if self.setting("key_check") != _key_check(vault):
            raise ApplianceError(f"{path}: was made with another key than the one beside it")

    @staticmethod
    def create(path: Path, vault: Vault, bundle: str) -> None:
        draft = path.with_name(".partial-database")
        write_whole(draft, b"")  # SQLite gives its side files the same private mode.
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;")
            settings = {"key_check": _key_check(vault), "bundle": bundle}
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
            yield from self._connection.execute(statement, parameters)

    def value(self, statement: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, parameters)
        return rows[0][0] if rows else None

    def setting(self, name: str) -> str | None:
        value: str | None = self.value("SELECT value FROM settings WHERE name = ?", [name])
        return value

    def set(self, name: str, value: str) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])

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

    def scrub(self) -> bool:
        """Empty the write-ahead log, which holds old pages. False if a long reader prevented it."""
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise ApplianceError(f"{self.path}: {error}") from error


def _key_check(vault: Vault) -> str:
    return vault.digest("check", b"").hex()
