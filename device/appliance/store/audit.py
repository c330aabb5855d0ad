"""The audit log. It names people by number, so that removing someone need not rewrite it."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from appliance.domain.errors import ApplianceError
from appliance.store.database import LOG_END, LOG_START, Database

Details: TypeAlias = Mapping[str, object]
# The log is read a stretch at a time, since a long reader would hold up an erasure.
STRETCH = 5000
_COLUMNS = "sequence, time, event, person, claimed, details"


@dataclass(frozen=True)
class Entry:
    sequence: int
    time: float
    event: str
    person: int | None
    claimed: int | None
    details: Details


@dataclass(frozen=True)
class Verdict:
    entries: int
    faults: tuple[str, ...]


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def span(self) -> range:
        """The sequences from the oldest entry to the newest."""
        first, last = (self._database.value(f"SELECT {end}(sequence) FROM log") for end in ("min", "max"))
        return range(first or 1, (last or 0) + 1)

    def add(self, event: str, details: Details, person: int | None = None, claimed: int | None = None) -> Entry:
        """`details` must hold nothing that names a person: no name, card, or path of a photo."""
        database, now = self._database, time.time()
        with database.transaction():
            # It follows the signed end, not the last row, so that new entries never cover a cut.
            last, previous = self._mark(LOG_END) or (0, b"")
            sequence = max(last, database.value("SELECT max(sequence) FROM log") or 0) + 1
            row = [sequence, now, event, person, claimed, json.dumps(details)]
            chain = self._link(previous, row)
            database.run("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?)", [*row, chain])
            database.sign(LOG_END, f"{sequence} {chain.hex()}")
        return Entry(sequence, now, event, person, claimed, details)

    def start_of_newest(self, count: int, condition: str, values: Sequence[object], span: range) -> int:
        """The sequence from which `span` holds the newest `count` entries that meet an SQL condition."""
        for stretch in reversed(self._stretches(span)):
            found = self._select("sequence", condition, values, stretch)
            if len(found) >= count:
                return int(found[-count][0])
            count -= len(found)
        return span.start

    def entries(self, condition: str, values: Sequence[object], span: range) -> Iterator[Entry]:
        """Oldest first."""
        for stretch in self._stretches(span):
            for row in self._select(_COLUMNS, condition, values, stretch):
                try:
                    yield Entry(*row[:5], details=dict(json.loads(row[5])))  # type: ignore[misc]
                except (ValueError, TypeError) as error:
                    raise ApplianceError(f"log entry {row[0]} is damaged; see `appliance log --check`") from error

    def check(self) -> Verdict:
        """The door may add entries meanwhile, and retention may drop some."""
        count, faults, reached = 0, [], (0, b"")
        while True:
            with self._database.reading():
                start, end = self._mark(LOG_START), self._mark(LOG_END)
                reached = max(reached, start or reached)
                after = reached[0] if count else -(2**63)
                rows = self._database.run(
                    f"SELECT {_COLUMNS}, CAST(chain AS BLOB) FROM log WHERE sequence > ? ORDER BY 1 LIMIT {STRETCH}",
                    [after],
                )
            if not rows:
                break
            for *row, chain in rows:
                if row[0] > reached[0] + 1:
                    faults.append(_missing(reached[0] + 1, row[0] - 1))
                elif chain != self._link(reached[1], row):
                    faults.append(f"entry {row[0]} has been altered, or does not follow the one before it")
                count, reached = count + 1, (row[0], chain)
        if start is None or end is None:
            faults.append(f"the record of where the log {'ends' if start else 'starts'} has been altered")
        elif end[0] > reached[0]:
            faults.append(_missing(reached[0] + 1, end[0]))
        elif end != reached:
            faults.append(f"the log should end with entry {end[0]} as it was written")
        return Verdict(count, tuple(faults))

    def drop_oldest(self, through: int) -> int:
        """Drop some entries up to this sequence, and give their number. What is left still passes the check."""
        database = self._database
        with database.transaction():
            rows = database.run(
                "SELECT sequence, CAST(chain AS BLOB) FROM log WHERE sequence <= ? ORDER BY 1 LIMIT 1000", [through]
            )
            if rows:
                sequence, chain = rows[-1]
                database.run("DELETE FROM log WHERE sequence <= ?", [sequence])
                database.sign(LOG_START, f"{sequence} {chain.hex()}")
        return len(rows)

    def _stretches(self, span: range) -> list[range]:
        stretches, start = [], span.start
        next_entry = "SELECT min(sequence) FROM log WHERE sequence >= ? AND sequence < ?"
        while (start := self._database.value(next_entry, [start, span.stop])) is not None:
            stretches.append(range(start, start := min(start + STRETCH, span.stop)))
        return stretches

    def _select(self, columns: str, condition: str, values: Sequence[object], span: range) -> list[Any]:
        return self._database.run(
            f"SELECT {columns} FROM log WHERE sequence >= ? AND sequence < ? AND {condition} ORDER BY sequence",
            [span.start, span.stop, *values],
        )

    def _mark(self, name: str) -> tuple[int, bytes] | None:
        sequence, _, chain = (self._database.signed(name) or "").partition(" ")
        return (int(sequence), bytes.fromhex(chain)) if sequence else None

    def _link(self, previous: bytes, row: Sequence[object]) -> bytes:
        return self._database.vault.digest("log", previous + json.dumps(row, default=repr).encode())


def _missing(first: int, last: int) -> str:
    return f"entry {first} is missing" if first == last else f"entries {first} to {last} are missing"
