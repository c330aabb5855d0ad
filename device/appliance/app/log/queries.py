"""Reading the log: whole, by the page, or as it grows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from pydantic import Field

from appliance.app.log.filters import LogFilters
from appliance.app.log.pictures import with_picture_marks
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.event import Event
from appliance.domain.zone import UTC_ZONE
from appliance.store.audit import STRETCH, LogCheck
from appliance.store.log.filter import LogFilter
from appliance.store.log.index import LogSearch, values_of
from appliance.store.store import Store

MOST_COUNTED = 10_000
LARGEST_PAGE = 1000
HIGHEST_SEQUENCE = 2**62


class Count(Checked):
    """How many there are. Where counting them all would take too long, there are more than `number`."""

    number: int
    exact: bool

    def __str__(self) -> str:
        return f"{'' if self.exact else 'over '}{self.number:,}"


@dataclass(frozen=True)
class LogPage:
    """What `ReadLogPage` gives."""

    entries: list[Event]  # The newest first.
    total: Count  # Of all pages.
    older: int | None  # `before` for the next page, if there is one.
    newer: int | None  # `before` for the page before this one, if there is one.


@dataclass(frozen=True)
class LogNews:
    """What `ReadLogAfter` gives."""

    entries: list[Event]  # The oldest first.
    reached: int  # The sequence up to which the log has been read.
    following: "ReadLogAfter"  # The next query to send.


class SearchLog(LogFilters, Query[Iterator[Event]]):
    """The entries that meet all the conditions given, oldest first. They are read as they are asked for."""

    action = "log.search"
    permission = Permission.VIEW

    count: int | None = Field(default=None, ge=1, le=HIGHEST_SEQUENCE)  # Only this many of the newest.
    before: int | None = None  # Only entries with a lower sequence.

    def run(self, state: SiteState) -> Iterator[Event]:
        wanted = replace(self.resolved(state), count=self.count, before=self.before)
        return _marked(state, search(state.store, wanted))


class ReadLogPage(LogFilters, Query[LogPage]):
    """One page of the entries that meet the conditions, in the order in which they were logged, and their count."""

    action = "log.page"
    permission = Permission.VIEW

    count: int = Field(default=100, ge=1, le=LARGEST_PAGE)
    before: int | None = Field(default=None, ge=0, le=HIGHEST_SEQUENCE)  # A page's `older` or `newer`.

    def run(self, state: SiteState) -> LogPage:
        store, wanted = state.store, self.resolved(state)
        span = store.log.span
        finder = LogSearch(store.database, wanted)
        newest = finder.sequences(span, MOST_COUNTED + 1, newest_first=True)
        total = Count(number=min(len(newest), MOST_COUNTED), exact=len(newest) <= MOST_COUNTED)
        before = span.stop if self.before is None else min(span.stop, self.before)
        found = [each for each in newest if each < before][: self.count + 1]
        above = [each for each in reversed(newest) if each >= before][: self.count]
        if not total.exact:  # No part of the log is passed over twice.
            rest = range(span.start, min(before, newest[-1]))
            found += finder.sequences(rest, self.count + 1 - len(found), newest_first=True)
            above = (finder.sequences(range(before, newest[-1]), self.count) + above)[: self.count]
            if wanted == LogFilter():
                total = Count(number=store.log.length, exact=True)
        entries = list(_marked(state, store.log.read(found[: self.count][::-1], namer(store))))
        older = found[self.count - 1] if len(found) > self.count else None
        return LogPage(entries[::-1], total, older, newer=above[-1] + 1 if above else None)


class ReadLogAfter(LogFilters, Query[LogNews]):
    """The entries that have been logged since a sequence. Without one it gives none, and tells where the log ends."""

    action = "log.after"
    permission = Permission.VIEW

    after: int | None = Field(default=None, ge=0, le=HIGHEST_SEQUENCE)
    count: int = Field(default=LARGEST_PAGE, ge=1, le=LARGEST_PAGE)  # The rest come with the next call.

    def run(self, state: SiteState) -> LogNews:
        store, end = state.store, state.store.log.span.stop - 1
        if self.after == end:
            return LogNews([], end, self)
        wanted = self.resolved(state)
        span = range(0) if self.after is None else range(self.after + 1, end + 1)
        found = LogSearch(store.database, wanted).sequences(span, self.count)
        reached = found[-1] if len(found) == self.count else end
        # A name may change or go, and `today` moves on, so the next query has what they stand for now.
        since, until = (None if each is None else UTC_ZONE.iso(each) for each in (wanted.since, wanted.until))
        fixed = {"person": wanted.person and f"user:{wanted.person}", "since": since, "until": until, "after": reached}
        entries = list(_marked(state, store.log.read(found, namer(store))))
        return LogNews(entries, reached, self.model_copy(update=fixed))


class ListLoggedDoors(Query[list[str]]):
    """The name of each door that has an entry in the log."""

    action = "log.doors"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> list[str]:
        return values_of(state.store.database, "door")


class CheckLog(Query[LogCheck]):
    """Look through the whole log for entries that were altered, inserted or deleted."""

    action = "log.check"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> LogCheck:
        return state.store.log.check()


def search(store: Store, wanted: LogFilter) -> Iterator[Event]:
    return store.log.search(wanted, namer(store))


def namer(store: Store) -> Callable[[int], str]:
    """Gives the name that a user number has now."""

    @cache
    def name(number: int) -> str:
        person = store.people.or_placeholder(number)
        return person.name if person else f"(removed user {number})"

    return name


def _marked(state: SiteState, events: Iterable[Event]) -> Iterator[Event]:
    remaining = iter(events)
    while stretch := list(islice(remaining, STRETCH)):
        yield from with_picture_marks(state, stretch)
