"""The report: how often each person was let in on each day, and the first and the last time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache
from itertools import chain, islice

from pydantic import Field

from appliance.app.log.filters import ReportFilters
from appliance.app.log.queries import LARGEST_PAGE, MOST_COUNTED, Count, namer
from appliance.app.log.zone import site_zone
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.dates import parse_date
from appliance.domain.event import Event, EventKind
from appliance.store.log.report import Grants, grants_by_day
from appliance.tables import csv_lines

MOST_GRANTS_COUNTED = 50_000
CSV_HEADER = ("day", "person", "user", "staff_id", "entries", "first", "last", "zone")
PLACE = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}\.[0-9]{1,9}$"  # A day, and how many of its rows to pass over.


class PersonDay(Checked):
    """One row of the report."""

    day: date
    person: str  # The name that they have now.
    user: int
    staff_id: str | None
    entries: int  # How often they were granted.
    first: datetime
    last: datetime


@dataclass(frozen=True)
class ReportPage:
    """What `ReadReportPage` gives."""

    rows: list[PersonDay]
    total: Count  # Of the rows on all pages.
    next: str | None  # `start` for the next page, if there is one.


class ReadReport(ReportFilters, Query[Iterator[PersonDay]]):
    """The latest day first, and in it the earliest arrival. The rows are read as they are asked for."""

    action = "log.report"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> Iterator[PersonDay]:
        return _whole(self, state)


class ReadReportPage(ReportFilters, Query[ReportPage]):
    """One page of the report, and the count of its rows."""

    action = "log.report_page"
    permission = Permission.VIEW

    count: int = Field(default=100, ge=1, le=LARGEST_PAGE)
    start: str | None = Field(default=None, pattern=PLACE)  # A page's `next`.

    def run(self, state: SiteState) -> ReportPage:
        database, zone, wanted = state.store.database, site_zone(state.site), self.resolved(state)
        first_day, _, skipped = (self.start or "").partition(".")
        start = (parse_date(first_day), int(skipped)) if self.start else (date.max, 0)
        days = grants_by_day(database, wanted, zone)
        counted, total = _count(days)
        if not total.exact and counted[-1][0] > start[0]:  # The days between are not read.
            until = min(zone.midnight(start[0] + timedelta(1)), wanted.until or float("inf"))
            days = grants_by_day(database, replace(wanted, until=until), zone)
        places = (
            (day, index, rows[index])
            for day, rows in chain(counted, days)
            if day <= start[0]
            for index in range(start[1] if day == start[0] else 0, len(rows))
        )
        page = list(islice(places, self.count + 1))
        following = "{}.{}".format(*page.pop()) if len(page) > self.count else None
        return ReportPage(list(_rows(state, ((day, grants) for day, _, grants in page))), total, following)


class ExportReport(ReportFilters, Query[Iterator[bytes]]):
    """The whole report, as the lines of a CSV file."""

    action = "log.export_report"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> Iterator[bytes]:
        zone = site_zone(state.site).name
        cells = (
            (row.day, row.person, row.user, row.staff_id, row.entries, f"{row.first:%T}", f"{row.last:%T}", zone)
            for row in _whole(self, state)
        )
        return map(str.encode, csv_lines(chain([CSV_HEADER], cells)))

    def logged_as(self, state: SiteState) -> Event:
        return Event(kind=EventKind.EXPORT, state="the report of entries")


def _count(days: Iterator[tuple[date, list[Grants]]]) -> tuple[list[tuple[date, list[Grants]]], Count]:
    """The days that were read, and the count of rows."""
    counted, number, grants = [], 0, 0
    for day, rows in days:
        counted.append((day, rows))
        number, grants = number + len(rows), grants + sum(row.entries for row in rows)
        if number > MOST_COUNTED or grants > MOST_GRANTS_COUNTED:
            return counted, Count(number=min(number - 1, MOST_COUNTED), exact=False)
    return counted, Count(number=number, exact=True)


def _whole(filters: ReportFilters, state: SiteState) -> Iterator[PersonDay]:
    days = grants_by_day(state.store.database, filters.resolved(state), site_zone(state.site))
    return _rows(state, ((day, grants) for day, rows in days for grants in rows))


def _rows(state: SiteState, found: Iterable[tuple[date, Grants]]) -> Iterator[PersonDay]:
    name, zone = namer(state.store), site_zone(state.site)

    @cache
    def staff_id(number: int) -> str | None:
        person = state.store.people.or_placeholder(number)
        return person.staff_id if person else None

    for day, (user, entries, first, last) in found:
        yield PersonDay(
            day=day,
            person=name(user),
            user=user,
            staff_id=staff_id(user),
            entries=entries,
            first=zone.at(first).replace(microsecond=0),
            last=zone.at(last).replace(microsecond=0),
        )
