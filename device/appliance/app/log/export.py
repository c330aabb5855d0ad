"""The log as a spreadsheet."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from pydantic import Field

from appliance.app.log.filters import LogFilters
from appliance.app.log.queries import HIGHEST_SEQUENCE, search
from appliance.app.log.zone import site_zone
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain import wording
from appliance.domain.actor import Permission
from appliance.domain.event import Event, EventKind, code_of
from appliance.domain.zone import Zone
from appliance.tables import csv_lines

# A spreadsheet reads no time that bears an offset, so `local_time` has none.
CSV_HEADER = (
    *("sequence", "time", "event", "person", "claimed", "granted", "reason", "details"),
    *("local_time", "zone", "code", "door", "actor", "attempt", "id"),
)


class ExportLog(LogFilters, Query[Iterator[bytes]]):
    """The entries that meet the conditions, oldest first, as the lines of a CSV file."""

    action = "log.export"
    permission = Permission.VIEW

    count: int | None = Field(default=None, ge=1, le=HIGHEST_SEQUENCE)  # Only this many of the newest.
    before: int | None = None  # Only entries with a lower sequence.

    def run(self, state: SiteState) -> Iterator[bytes]:
        wanted = replace(self.resolved(state), count=self.count, before=self.before)
        return as_csv(search(state.store, wanted), site_zone(state.site))

    def logged_as(self, state: SiteState) -> Event:
        return Event(kind=EventKind.EXPORT, state="the log")


def as_csv(events: Iterable[Event], zone: Zone) -> Iterator[bytes]:
    """Line by line, with the line ends."""
    return map(str.encode, csv_lines(chain([CSV_HEADER], (_cells(event, zone) for event in events))))


def _cells(event: Event, zone: Zone) -> tuple[object, ...]:
    particulars, time = wording.particulars(event), zone.iso(event.time)
    return (
        event.sequence,
        time,
        event.kind.value,
        event.person and event.person.name,
        event.claimed and event.claimed.name,
        None if event.granted is None else "yes" if event.granted else "no",
        wording.reason_of(event),
        json.dumps(particulars) if particulars else None,
        time[:19].replace("T", " "),
        zone.name,
        event.reason and code_of(event.reason),
        event.door,
        event.actor,
        event.attempt,
        event.id,
    )
