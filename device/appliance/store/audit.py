"""The audit log. It names people by number, so that removing someone need not rewrite it."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from appliance.domain.errors import StoreFailed
from appliance.domain.event import REASONS, Event, EventKind, EventReason, Named, code_of, fault_event
from appliance.domain.reasons import Reason
from appliance.store.database import Database
from appliance.store.log.filter import LogFilter
from appliance.store.log.index import LogSearch, first_misindexed

# Signed settings: the sequence and chain of the entry before the oldest that is kept, and of the newest.
LOG_START, LOG_END = "log_start", "log_end"
LATEST_TIME = "latest_time"  # A setting: the latest time that any entry bears, wherever it stands in the log.
WAITING = "unlogged"  # Begins the names of settings that each hold a batch of entries.
BATCH = 100  # No fewer than `RecordKeeper`'s, past which the writer looks for batches that wait.
# The log is read a stretch at a time, since a long reader would hold up an erasure.
STRETCH = 5000
_COLUMNS = "sequence, id, time, door, actor, event, attempt, granted, reason, person, claimed, nearest, details"
_FIELDS = _COLUMNS.replace("event", "kind").split(", ")
_DETAILS = {"state", "message", "facts", "changes", "measures"}


@dataclass(frozen=True)
class LogCheck:
    """How many entries were checked, and what is wrong with them."""

    entries: int
    faults: tuple[str, ...]


class AuditLog:
    """Appends events to a chain of keyed hashes, searches them, and checks the chain."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.read_door_name()
        self.latest_time = self._stored_latest_time()  # Any thread may read it.

    def read_door_name(self) -> None:
        """Of this site's own door. Call it again once the settings have been replaced."""
        self.door = self._database.setting("door") or "door"

    @property
    def span(self) -> range:
        """The sequences from the oldest entry to the newest."""
        first, last = (self._database.value(f"SELECT {end}(sequence) FROM log") for end in ("min", "max"))
        return range(first or 1, (last or 0) + 1)

    @property
    def length(self) -> int:
        return int(self._database.value("SELECT count(*) FROM log_index"))

    @property
    def end(self) -> int:
        """The sequence of the last entry that was written, even if retention has dropped it."""
        return (self._mark(LOG_END) or (0,))[0]

    def add(self, event: Event) -> int:
        """Gives its sequence."""
        return self.add_all([event])

    def add_all(self, events: Sequence[Event]) -> int:
        """Gives the last one's sequence."""
        own = (event.time for event in events if event.door in (None, self.door))  # Another door's clock may be wrong.
        return self._append([self._as_row(event) for event in events], max(own, default=0))

    def drafted(self, actor: str, now: float) -> list[tuple[str, str]]:
        """Every entry as this actor's and with this time, in batches, for `add_drafted` of another log."""
        rows = self._database.run(f"SELECT {_COLUMNS.removeprefix('sequence, ')} FROM log ORDER BY sequence")
        batches = {f"{WAITING} {now:020.6f} {at:06}": rows[at : at + BATCH] for at in range(0, len(rows), BATCH)}
        sign = self._database.vault.sign
        return [(name, sign(name, json.dumps([actor, now, batch]))) for name, batch in batches.items()]

    def add_drafted(self, batches: Sequence[tuple[str, str]]) -> None:
        """Chaining and indexing are slow, so only the first batch is added.

        The others are stored as signed settings in the same transaction, and wait there for `add_waiting`.
        """
        self._database.insert("settings", batches)
        self.add_waiting()

    def add_waiting(self) -> bool:
        """Add the oldest batch that waits. False if there is none."""
        database = self._database
        waiting = database.run(f"SELECT name, value FROM settings WHERE name GLOB '{WAITING} *' ORDER BY name LIMIT 1")
        for name, signed in waiting:
            with database.transaction():
                database.run("DELETE FROM settings WHERE name = ?", [name])
                if batch := database.vault.verified(name, signed):
                    actor, now, rows = json.loads(batch)
                    self._append([(identity, now, door, actor, *rest) for identity, _, door, _, *rest in rows], now)
                else:
                    self.add(fault_event(EventReason.DAMAGED_DATA, "some log entries of an import are damaged"))
        return bool(waiting)

    def earlier_values(self, person: int) -> list[tuple[str, Any]]:
        """Each field that a logged change to this person replaced, with the value that it had."""
        query = "SELECT event, details FROM log WHERE person = ? AND event IN ('changed', 'enrolled')"
        return [
            (change["field"], change["old"])
            for event, details in self._database.run(f"{query} AND json_valid(details)", [person])
            for change in json.loads(details).get("changes", ())
            if event == "changed" or change["old"] is not None  # A newcomer had nothing before.
        ]

    def _append(self, rows: Sequence[Sequence[object]], latest: float) -> int:
        database = self._database
        with database.transaction():
            # It follows the signed end, not the last row, so that new entries never cover a cut.
            last, chain = self._mark(LOG_END) or (0, b"")
            sequence: int = max(last, database.value("SELECT max(sequence) FROM log") or 0)
            linked = []
            for row in rows:
                sequence += 1
                chain = database.vault.link(chain, [sequence, *row])
                linked.append((sequence, *row, chain))
            database.insert("log", linked)
            self._set_mark(LOG_END, sequence, chain)
            self.set_latest_time(max(self.latest_time, latest))
        return sequence

    def set_latest_time(self, time: float) -> None:
        self._database.set(LATEST_TIME, repr(time))
        self.latest_time = time

    def search(self, wanted: LogFilter, name: Callable[[int], str]) -> Iterator[Event]:
        """Oldest first, and read as they are asked for. `name` gives the name for a user number."""
        span = self.span
        search = LogSearch(self._database, wanted)
        if wanted.before is not None:
            span = range(span.start, max(0, min(span.stop, wanted.before)))
        if wanted.count:
            yield from self.read(search.sequences(span, wanted.count, newest_first=True)[::-1], name)
            return
        while found := search.sequences(span, STRETCH):
            yield from self.read(found, name)
            span = range(found[-1] + 1, span.stop)

    def read(self, sequences: Sequence[int], name: Callable[[int], str]) -> Iterator[Event]:
        """Those of these entries that are still there. The sequences must rise."""
        query = f"SELECT {_COLUMNS} FROM log WHERE sequence IN (SELECT value FROM json_each(?)) ORDER BY sequence"
        for start in range(0, len(sequences), STRETCH):
            for row in self._database.run(query, [json.dumps(sequences[start : start + STRETCH])]):
                try:
                    yield _as_event(row, name)
                except (ValueError, TypeError):
                    reason, message = EventReason.DAMAGED_DATA, f"log entry {row[0]} is damaged"
                    yield Event(kind=EventKind.FAULT, sequence=row[0], actor=None, reason=reason, message=message)

    def recent_decision(self, attempt: str, reason: Reason) -> Event | None:
        """The entry of a decision that has just been made. Its people have no names."""
        found = self._database.run(
            "SELECT sequence FROM log WHERE sequence > ? AND attempt = ? AND event = 'decision' AND reason = ?"
            " ORDER BY sequence DESC LIMIT 1",
            [self.span.stop - STRETCH, attempt, code_of(reason)],
        )
        return next(self.read([each for (each,) in found], lambda number: ""), None)

    def check(self) -> LogCheck:
        """The door may add entries meanwhile, and retention may drop some."""
        with closing(Database(self._database.path, self._database.vault)) as second, ThreadPoolExecutor(1) as beside:
            return self._check(lambda span: beside.submit(first_misindexed, second, span))

    def _check(self, check_index: Callable[[range], Future[int | None]]) -> LogCheck:
        """SQLite checks each stretch of the index on another core, while Python follows the chain."""
        count, faults, reached, misindexed = 0, [], (0, b""), None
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
            index = check_index(range(rows[0][0], min(rows[-1][0], 2**62) + 1))
            for *row, chain in rows:
                if row[0] > reached[0] + 1:
                    faults.append(_missing(reached[0] + 1, row[0] - 1))
                elif chain != self._database.vault.link(reached[1], row):
                    faults.append(f"entry {row[0]} has been altered, or does not follow the one before it")
                count, reached = count + 1, (row[0], chain)
            misindexed = misindexed or index.result()
        if start is None or end is None:
            faults.append(f"the record of where the log {'ends' if start else 'starts'} has been altered")
        elif end[0] > reached[0]:
            faults.append(_missing(reached[0] + 1, end[0]))
        elif end != reached:
            faults.append(f"the log should end with entry {end[0]} as it was written")
        if misindexed and not faults:
            faults.append(f"the log's index has been altered, so a search may miss entry {misindexed} and others")
        return LogCheck(count, tuple(faults))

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
                self._set_mark(LOG_START, sequence, chain)
        return len(rows)

    def _stored_latest_time(self) -> float:
        """Where the setting is missing or damaged, the newest entries tell."""
        with suppress(ValueError):
            return float(self._database.setting(LATEST_TIME) or "")
        with suppress(StoreFailed):
            newest = f"SELECT time FROM log WHERE typeof(time) = 'real' ORDER BY sequence DESC LIMIT {STRETCH}"
            return float(self._database.value(f"SELECT max(time) FROM ({newest})") or 0)
        return 0.0

    def _mark(self, name: str) -> tuple[int, bytes] | None:
        sequence, _, chain = (self._database.vault.verified(name, self._database.setting(name)) or "").partition(" ")
        return (int(sequence), bytes.fromhex(chain)) if sequence else None

    def _set_mark(self, name: str, sequence: int, chain: bytes) -> None:
        self._database.set(name, self._database.vault.sign(name, f"{sequence} {chain.hex()}"))

    def _as_row(self, event: Event) -> list[object]:
        """As SQLite will give it back, since the chain covers these values."""
        granted = None if event.granted is None else int(event.granted)
        people = [who and who.number for who in (event.person, event.claimed)]
        details = event.model_dump(include=_DETAILS, exclude_defaults=True)
        # A fault may quote a file name that is not UTF-8.
        text = json.dumps(details, ensure_ascii=False).encode(errors="backslashreplace").decode()
        origin = [event.id, event.time, event.door or self.door, event.actor, event.kind.value, event.attempt]
        return [*origin, granted, event.reason and code_of(event.reason), *people, event.nearest, text]


def _as_event(row: Sequence[Any], name: Callable[[int], str]) -> Event:
    fields = dict(zip(_FIELDS, row, strict=True))
    fields |= json.loads(fields.pop("details"))
    for key in ("person", "claimed"):
        fields[key] = fields[key] and Named(number=fields[key], name=name(fields[key]))
    if code := fields["reason"]:
        fields["reason"] = REASONS.get(code, EventReason.OTHER)
        if code not in REASONS:
            fields.setdefault("message", str(code).replace("_", " "))
    return Event.model_validate(fields)


def _missing(first: int, last: int) -> str:
    return f"entry {first} is missing" if first == last else f"entries {first} to {last} are missing"
