"""Counting the alarms and faults in the log."""

from collections.abc import Sequence
from typing import NamedTuple

from appliance.domain.event import EventKind
from appliance.store.database import Database


class Raised(NamedTuple):
    """How often one alarm or fault began at one door, with the sequence, time and message of the latest."""

    kind: EventKind
    reason: str
    door: str
    times: int
    sequence: int
    time: float
    message: str | None


def raised_since(database: Database, sequence: int, kinds: Sequence[EventKind]) -> list[Raised]:
    """The latest comes last."""
    patterns = f"SELECT id FROM log_patterns WHERE event IN ({', '.join('?' * len(kinds))})"
    # Beside a lone max(), SQLite gives the other columns of the row that has it.
    rows = database.run(
        "SELECT event, reason, door, count(*), max(sequence), time, json_extract(details, '$.message') FROM log"
        f" WHERE sequence IN (SELECT sequence FROM log_index WHERE pattern IN ({patterns}) AND +sequence > ?)"
        " AND typeof(time) = 'real' AND json_valid(details) AND json_extract(details, '$.state') IN ('on', 'fault')"
        " GROUP BY event, reason, door ORDER BY 5",
        [*kinds, sequence],
    )
    return [Raised(EventKind(kind), *rest) for kind, *rest in rows]
