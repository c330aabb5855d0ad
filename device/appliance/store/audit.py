"""The audit log. It names people by number, so that removing someone need not rewrite it."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from appliance.store.database import Database

Details: TypeAlias = Mapping[str, object]


@dataclass(frozen=True)
class Entry:
    sequence: int
    time: float
    event: str
    person: int | None
    claimed: int | None
    details: Details


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, event: str, details: Details, person: int | None = None, claimed: int | None = None) -> Entry:
        """`details` must hold nothing that names a person: no name, card, or path of a photo."""
        database, now = self._database, time.time()
        row = [now, event, person, claimed, json.dumps(details)]
        with database.transaction():
            previous = database.value("SELECT chain FROM log ORDER BY sequence DESC LIMIT 1") or b""
            chain = database.vault.digest("log", previous + json.dumps(row).encode())
            database.run("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?)", [*row, chain])
            return Entry(database.value("SELECT last_insert_rowid()"), now, event, person, claimed, details)

    def latest(self, count: int) -> list[Entry]:
        """Oldest first."""
        rows = self._database.run(
            "SELECT sequence, time, event, person, claimed, details FROM log ORDER BY sequence DESC LIMIT ?",
            [count],
        )
        return [Entry(*row[:5], details=json.loads(row[5])) for row in reversed(rows)]  # type: ignore[misc]
