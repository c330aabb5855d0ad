"""Who was let in on each day, from the log's grants."""

import json
from collections.abc import Iterator
from datetime import date
from math import inf
from typing import NamedTuple

from appliance.domain.zone import Zone
from appliance.store.database import Database
from appliance.store.log.filter import LogFilter
from appliance.store.log.index import doors_called


class Grants(NamedTuple):
    """One person's grants on one day: how many, and the times of the first and the last."""

    person: int
    entries: int
    first: float
    last: float


def grants_by_day(database: Database, wanted: LogFilter, zone: Zone) -> Iterator[tuple[date, list[Grants]]]:
    """The latest day first, and in it the earliest arrival. Of the filter, the person, door and period count."""
    terms = ["granted = 1", "person IS NOT NULL" if wanted.person is None else f"person = {wanted.person:d}"]
    values: dict[str, object] = {}
    if wanted.door:
        terms.append("door IN (SELECT value FROM json_each(:doors))")
        values["doors"] = json.dumps(doors_called(database, wanted.door))
    grants = f"FROM log INDEXED BY log_grants WHERE time >= :start AND time < :end AND {' AND '.join(terms)}"
    since, end = -inf if wanted.since is None else wanted.since, inf if wanted.until is None else wanted.until
    while found := database.run(
        f"SELECT time {grants} ORDER BY time DESC LIMIT 1", values | {"start": since, "end": end}
    ):
        latest = found[0][0]
        day = zone.at(latest).date()
        start = max(since, min(zone.midnight(day), latest))
        rows = database.run(
            f"SELECT person, count(*), min(time), max(time) {grants} GROUP BY person ORDER BY 3, 1",
            values | {"start": start, "end": min(end, latest + 1e-3)},
        )
        yield day, list(map(Grants._make, rows))
        end = start
