"""A large change to people, worked out in memory so that storing it takes only a moment."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from appliance.store.database import Database
from appliance.store.faces import FACE_TABLES
from appliance.store.store import Store
from appliance.store.vault import NONCE_BYTES

COPIED_WHOLE = ("settings", "people", "records", "handles")
_AMONG = "person IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Basis:
    """All that a draft relies on. Grants, refusals and other people's PIN guesses do not alter it."""

    bundle: str | None
    highest: int
    handles: str | None
    records: str | None  # Of those whom it changes, the nonces, which are new at each save.
    templates: list[Any]  # How many there are, and the newest.

    @classmethod
    def of(cls, database: Database, changed: Collection[int]) -> "Basis":
        return cls(
            bundle=database.setting("bundle"),
            highest=database.value("SELECT coalesce(max(number), 0) FROM people"),
            # Each as one text, which is ten times as quick to read as its rows.
            handles=database.value("SELECT group_concat(hex(digest) || person) FROM handles"),
            records=database.value(
                f"SELECT group_concat(person || hex(substr(sealed, 1, {NONCE_BYTES}))) FROM records WHERE {_AMONG}",
                [json.dumps([*changed])],
            ),
            templates=database.run("SELECT count(*), max(rowid) FROM main.templates"),
        )


class Draft:
    """Makes a connection write to copies of the tables in memory, and later stores the difference through another.

    SQLite looks among temporary tables first, so the repositories work on the copies with all their usual checks.
    Write to them within `database.reading()`, which unlike a transaction does not lock the file.
    """

    def __init__(self, store: Store, changed: Collection[int], faces: Collection[int]) -> None:
        """`changed` are the user numbers of the known people to be changed, and `faces` those whose face may be."""
        self._store, self._changed, self._faces = store, changed, faces
        database = store.database
        database.run("PRAGMA temp_store = MEMORY")
        with database.reading():
            self._basis = Basis.of(database, changed)
            self._handles = set(database.stream("SELECT * FROM handles"))
            for table in (*COPIED_WHOLE, *FACE_TABLES, "log"):
                _shadow(database, table)
            for table in COPIED_WHOLE:
                database.run(f"INSERT INTO temp.{table} SELECT * FROM main.{table}")
            for table in FACE_TABLES:
                database.run(
                    f"INSERT INTO temp.{table} SELECT * FROM main.{table} WHERE {_AMONG}", [json.dumps([*faces])]
                )

    def finish(self, actor: str, now: float) -> None:
        """Read the difference, after which the draft's connection may be closed."""
        database, basis = self._store.database, self._basis
        before, after = self._handles, set(database.stream("SELECT * FROM handles"))
        self._dropped_handles = sorted(before - after)
        self._added = {
            "people": database.run("SELECT * FROM people WHERE number > ? ORDER BY number", [basis.highest]),
            "records": database.run(
                f"SELECT * FROM records WHERE {_AMONG} OR person > ? ORDER BY person",
                [json.dumps([*self._changed]), basis.highest],
            ),
            "handles": sorted(after - before),
            **{table: database.run(f"SELECT * FROM {table}") for table in FACE_TABLES},
        }
        self._entries = self._store.log.drafted(actor, now)

    def store_in(self, store: Store) -> bool:
        """Within the caller's transaction. False, with nothing written, if what it relies on has changed."""
        database = store.database
        if Basis.of(database, self._changed) != self._basis:
            return False
        database.run_many("DELETE FROM handles WHERE digest = ? AND person = ?", self._dropped_handles)
        database.run(f"DELETE FROM records WHERE {_AMONG}", [json.dumps([*self._changed])])
        for table in FACE_TABLES:
            database.run(f"DELETE FROM {table} WHERE {_AMONG}", [json.dumps([*self._faces])])
        for table, rows in self._added.items():
            database.insert(table, rows)
        store.log.add_drafted(self._entries)
        return True


def _shadow(database: Database, table: str) -> None:
    """An empty temporary table of the same name, columns and indexes."""
    query = "SELECT sql FROM main.sqlite_master WHERE tbl_name = ? AND type IN ('table', 'index') AND sql NOT NULL"
    for (definition,) in database.run(f"{query} ORDER BY type DESC", [table]):
        database.run(re.sub("^CREATE (TABLE|(UNIQUE )?INDEX) ", r"\g<0>temp.", definition))
