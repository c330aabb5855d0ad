"""The SQLite file: opening it, upgrading it, its transactions and its failures."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from appliance.domain.errors import ApplianceError, Cure, StoreFailed, Unavailable
from appliance.files import write_whole
from appliance.store.migrations import STEPS
from appliance.store.vault import Vault

Parameters: TypeAlias = Sequence[object] | Mapping[str, object]
SCHEMA_VERSION = len(STEPS)
BUSY_SECONDS = 5
ROWS_AT_ONCE = 100
STEPS_BETWEEN_LOOKS = 100_000  # Of SQLite's own, which take about a millisecond.
UNWRITABLE = "; the disk may be full, read-only or failing, or the file another user's", Cure.RUN_DOCTOR
ADVICE: dict[int, tuple[str, Cure | None]] = {
    sqlite3.SQLITE_FULL: ("; free some space", None),
    sqlite3.SQLITE_READONLY: UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: UNWRITABLE,
    sqlite3.SQLITE_IOERR: UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: ("", Cure.RESTORE),
    sqlite3.SQLITE_NOTADB: ("", Cure.RESTORE),
}


class LaterRelease(Unavailable):
    """The file is not damaged, only newer than this code."""


class Database:
    """One connection. Its user keeps threads from sharing it at the same moment."""

    def __init__(self, path: Path, vault: Vault, salvage: bool = False) -> None:
        """A file of an earlier schema opens too, and must be upgraded before its tables are used."""
        self.path, self.vault = path, vault
        with self._translating():
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                uri=True,
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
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
        schemas = f"(schema {self.version}; this release reads up to {SCHEMA_VERSION})"
        if self.version > SCHEMA_VERSION:
            raise LaterRelease(f"{self.path}: written by a later release {schemas}")
        if self.version < 1:
            raise StoreFailed(f"{self.path}: not a site's database {schemas}", Cure.RESTORE)
        if self.setting("key_check") != self.vault.key_check:
            raise StoreFailed(f"{self.path}: was made with another key than the one beside it", Cure.RESTORE)

    @staticmethod
    def create(path: Path, vault: Vault, bundle: str) -> None:
        """The file appears whole or not at all."""
        draft = path.with_name(".partial-database")
        build(draft, vault)
        with closing(Database(draft, vault)) as database:
            database.set("bundle", bundle)
        write_whole(path, draft.read_bytes())
        draft.unlink()

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    @property
    def outdated(self) -> bool:
        return self.version < SCHEMA_VERSION

    @contextmanager
    def upgrading(self) -> Iterator[None]:
        """Takes the missing steps, and what the caller adds, in one transaction. A kill leaves the file as it was."""
        self.run("PRAGMA foreign_keys = OFF")  # An altered log is carried over as it is, for its check.
        with self.transaction(), self._translating():
            _take_steps(self._connection, self.vault, range(self.version, SCHEMA_VERSION))
            yield
        self.run("PRAGMA foreign_keys = ON")
        self.scrub()

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, parameters: Parameters = ()) -> list[Any]:
        with self._translating():
            return self._connection.execute(statement, parameters).fetchall()

    def stream(self, statement: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        with self._translating():
            # Not `yield from`, which would close the cursor of an abandoned stream after its database.
            for row in self._connection.execute(statement, parameters):  # noqa: UP028
                yield row

    def value(self, statement: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, parameters)
        return rows[0][0] if rows else None

    def setting(self, name: str) -> str | None:
        value: str | None = self.value("SELECT value FROM settings WHERE name = ?", [name])
        return value

    def set(self, name: str, value: str) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])

    def copy_to(self, path: Path) -> None:
        """As it is at one moment, whoever writes meanwhile. It is a scratch file, which a power cut may spoil."""
        write_whole(path, b"")
        with self._translating(), closing(sqlite3.connect(path)) as copy:
            copy.execute("PRAGMA synchronous = OFF")  # Flushing so much would hold up the log's own writes.
            self._connection.backup(copy)

    def replace_with(self, source: "Database") -> None:
        """Every page, in one transaction, so other connections may stay open and a kill changes nothing."""
        with self._translating():
            source._connection.backup(self._connection)

    def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self._translating():
            self._connection.executemany(statement, rows)

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Many to a statement, which is quicker, and lets other threads run meanwhile."""
        rows = iter(rows)
        while some := list(islice(rows, ROWS_AT_ONCE)):
            marks = f"({', '.join('?' * len(some[0]))})"
            self.run(f"INSERT INTO {table} VALUES {', '.join([marks] * len(some))}", [*chain.from_iterable(some)])

    def copy_table(self, source: "Database", table: str) -> None:
        self.insert(table, source.stream(f"SELECT * FROM {table}"))

    def give_way(self, wanted: Callable[[], bool]) -> None:
        """From now on a long statement fails as soon as this is true."""
        self._connection.set_progress_handler(wanted, STEPS_BETWEEN_LOOKS)

    def require_sound(self) -> None:
        if self.value("PRAGMA quick_check") != "ok":
            raise StoreFailed(f"{self.path}: damaged", Cure.RESTORE)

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
        """Empty the write-ahead log, which holds old pages. False if a long reader prevented it.

        While SQLite waits for a reader it keeps every writer out, so the waiting is done here instead.
        """
        self.run("PRAGMA busy_timeout = 0")
        deadline = time.monotonic() + BUSY_SECONDS
        while (busy := self.value("PRAGMA wal_checkpoint(TRUNCATE)")) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.run(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        return not busy

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            note, cure = ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, ("", None))
            raise StoreFailed(f"{self.path}: {error}{note}", cure) from error


def build(path: Path, vault: Vault, version: int = SCHEMA_VERSION) -> None:
    """An empty database, in place of any file that is there."""
    write_whole(path, b"")  # SQLite gives its side files the same private mode.
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("BEGIN")
        _take_steps(connection, vault, range(version))
        connection.execute("COMMIT")
        connection.execute("PRAGMA journal_mode = WAL")


def _take_steps(connection: sqlite3.Connection, vault: Vault, steps: range) -> None:
    for step in steps:
        STEPS[step](connection, vault)
        connection.execute(f"PRAGMA user_version = {step + 1}")
