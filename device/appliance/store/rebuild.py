"""Rebuilding a database that has damaged pages, from the rows that can still be read."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from appliance.domain.errors import ApplianceError, StoreFailed
from appliance.store.database import Database, build
from appliance.store.faces import FACE_TABLES
from appliance.store.log.index import INDEX_TABLES
from appliance.store.store import Store

# A row lost from one of these lets nobody in. Any other table must be whole, since it may hold a removal or a lockdown.
MAY_LOSE_ROWS = ("log", "milestones", "last_uses", "holdings", "records", *FACE_TABLES)
LONGEST_GAP = 2**32  # Of rowids, after which a table is taken to have ended.


def rebuild(damaged: Database, draft: Path) -> None:
    """In place, whole or not at all. `draft` is a scratch file."""
    build(draft, damaged.vault)
    with Store(draft, damaged.vault) as store:
        copy = store.database
        copy.run("PRAGMA foreign_keys = OFF")
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('handles', 'sqlite_sequence')"
        with copy.transaction():
            for (table,) in copy.run(tables):
                if table in INDEX_TABLES:
                    continue
                copy.run(f"DELETE FROM {table}")
                if table not in MAY_LOSE_ROWS:
                    copy.copy_table(damaged, table)
                    continue
                for row in _readable_rows(damaged, table):
                    copy.run(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
            for person in store.people:
                with suppress(ApplianceError):
                    store.people.save(person)  # This makes the handles anew.
        damaged.replace_with(copy)


def _readable_rows(database: Database, table: str) -> Iterator[list[Any]]:
    """Steps over each damaged page, in strides that grow with the gap."""
    start = gap = 0
    while gap < LONGEST_GAP:
        # Python reads a row ahead, so the last row before the damage comes only when it is asked for alone.
        for rest, condition in ((False, "rowid = ?"), (True, "rowid > ? ORDER BY rowid")):
            with suppress(StoreFailed):
                for rowid, *row in database.stream(f"SELECT rowid, * FROM {table} WHERE {condition}", [start]):
                    yield row
                    if start <= rowid < LONGEST_GAP:  # A damaged rowid must not lead the search astray.
                        start, gap = rowid, 0
                if rest:
                    return
        stride = 1 + gap // 256
        start, gap = start + stride, gap + stride
