"""The filters of the log, as people type them."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from appliance.app.log.zone import site_zone
from appliance.app.state import SiteState
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, NotFound, concerning
from appliance.domain.event import EventKind
from appliance.domain.person import USER_NUMBER, search_key
from appliance.store.log.filter import LogFilter
from appliance.store.people_index import name_keys
from appliance.store.store import Store

LONGEST_FILTER = 400
WHEN = "in the site's zone: a day, a day and a time, a time, `yesterday`, or a span back from now such as `-2h`"
EventKinds = Annotated[
    tuple[EventKind, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or ())
]


class ReportFilters(Checked):
    """Whom, where and when. A filter that is left out, or is empty, lets everything through."""

    person: str | None = Field(default=None, description="A name, staff ID, user number or id.")
    door: str | None = None
    since: str | None = Field(default=None, description=f"The start, {WHEN}.")
    until: str | None = Field(default=None, description=f"The end, {WHEN}. A day is included, and a time is not.")

    def resolved(self, state: SiteState) -> LogFilter:
        for name, typed in self:
            if isinstance(typed, str) and len(typed) > LONGEST_FILTER:
                raise ApplianceError(f"{name}: expected up to {LONGEST_FILTER} characters, not {len(typed)}")
        since, until = site_zone(state.site).period(self.since, self.until, time.time())
        with concerning("person"):
            number = _number_of(state.store, person) if (person := _given(self.person)) else None
        return LogFilter(person=number, door=_given(self.door), since=since, until=until)


class LogFilters(ReportFilters):
    """The conditions that an entry must all meet. Case and accents do not count."""

    event: EventKinds = Field(default=(), description="Repeat it for entries of any of several kinds.")
    granted: bool | None = Field(default=None, description="Only decisions with this outcome.")
    actor: str | None = Field(default=None, description="Such as `operator ada`, `ada`, or `token` for every token.")
    text: str | None = Field(default=None, description="Part of a name, event, door, actor, reason or other detail.")

    def resolved(self, state: SiteState) -> LogFilter:
        wanted, actor, text = super().resolved(state), _given(self.actor), _given(self.text)
        named = _named_by(state.store, text) if text else ()
        return replace(wanted, events=self.event, granted=self.granted, actor=actor, text=text, named_by_text=named)


def event_kind(typed: str | None) -> EventKind | None:
    if not (name := _given(typed)):
        return None
    with suppress(ValueError):
        return EventKind(name.lower())
    raise ApplianceError(f"no kind of event is called {name[:60]!r}; expected one of {', '.join(sorted(EventKind))}")


def _given(typed: str | None) -> str | None:
    return " ".join((typed or "").split()) or None


def _number_of(store: Store, reference: str) -> int:
    """Someone who has been removed is still in the log, as `user:7`."""
    if (number := USER_NUMBER.fullmatch(reference)) and 0 < int(number[1]) <= store.people.ledger().highest:
        return int(number[1])
    try:
        return store.people.find(reference, damaged_too=True).number
    except NotFound:
        words = sorted(search_key(reference).split())
        alike = [number for number, name in name_keys(store) if sorted(name.split()) == words]
        if len(alike) != 1:
            raise
        return alike[0]


def _named_by(store: Store, text: str) -> tuple[int, ...]:
    """Those whose name holds each word, in any order."""
    words = search_key(text).split() or [text]
    return tuple(number for number, name in name_keys(store) if all(map(name.__contains__, words)))
