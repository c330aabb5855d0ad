"""Searching, exporting and checking the log."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from itertools import chain

from pydantic import Field

from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain import wording
from appliance.domain.actor import Permission
from appliance.domain.event import Event, code_of
from appliance.domain.person import name_key
from appliance.store.audit import LogCheck
from appliance.store.log_filter import LogFilter
from appliance.store.store import Store
from appliance.tables import csv_lines

CSV_HEADER = (
    *("sequence", "time", "event", "person", "claimed", "granted", "reason", "details"),
    *("code", "door", "actor", "attempt", "id"),
)


class SearchLog(Query[Iterator[Event]]):
    """The entries that meet all the conditions given, oldest first. They are read as they are asked for."""

    action = "log.search"
    permission = Permission.VIEW

    person: str | None = None  # The id of someone who was recognised or claimed.
    event: str | None = None
    granted: bool | None = None  # Only decisions with this outcome.
    since: datetime | None = None
    until: datetime | None = None  # Not included.
    text: str | None = None  # Part of a name, a kind of event, an actor, a reason or another detail, in any case.
    count: int | None = Field(default=None, ge=1)  # Only this many of the newest.
    before: int | None = None  # A sequence. The next page is before the first entry of this one.

    def run(self, state: SiteState) -> Iterator[Event]:
        store, text = state.store, (self.text or "").strip()
        part = text and name_key(text)
        wanted = LogFilter(
            person=store.people.get(self.person).number if self.person else None,
            event=self.event,
            granted=self.granted,
            since=self.since.timestamp() if self.since else None,
            until=self.until.timestamp() if self.until else None,
            text=text,
            named_by_text=tuple(each.number for each in store.people if part in name_key(each.name)) if part else (),
            count=self.count,
            before=self.before,
        )
        return search(store, wanted)


class CheckLog(Query[LogCheck]):
    """Look through the whole log for entries that were altered, inserted or deleted."""

    action = "log.check"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> LogCheck:
        return state.store.log.check()


def search(store: Store, wanted: LogFilter) -> Iterator[Event]:
    """With people under the names that they have now."""

    @cache
    def name(number: int) -> str:
        person = store.people.or_placeholder(number)
        return person.name if person else f"(removed user {number})"

    return store.log.search(wanted, name)


def as_csv(events: Iterable[Event]) -> Iterator[bytes]:
    """Line by line, with the line ends."""
    return map(str.encode, csv_lines(chain([CSV_HEADER], map(_cells, events))))


def _cells(event: Event) -> tuple[object, ...]:
    particulars = wording.particulars(event)
    return (
        event.sequence,
        wording.logged_at(event).isoformat(timespec="milliseconds"),
        event.kind.value,
        event.person and event.person.name,
        event.claimed and event.claimed.name,
        None if event.granted is None else "yes" if event.granted else "no",
        wording.reason_of(event),
        json.dumps(particulars) if particulars else None,
        event.reason and code_of(event.reason),
        event.door,
        event.actor,
        event.attempt,
        event.id,
    )
