"""The log, its live stream, the report of entries, and pictures of attempts."""

import time
from collections.abc import Iterable, Iterator
from math import inf

from flask import Response, request
from pydantic import BaseModel, ConfigDict, Field

from appliance.app.accounts.login import ReadAccounts
from appliance.app.client import Client
from appliance.app.log.export import ExportLog
from appliance.app.log.filters import LogFilters, ReportFilters
from appliance.app.log.queries import LARGEST_PAGE, LogNews, ReadLogAfter, ReadLogPage
from appliance.app.log.report import PLACE, ExportReport, PersonDay, ReadReportPage
from appliance.app.log.show_picture import ShowPicture
from appliance.app.log.zone import site_zone
from appliance.domain import wording
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.domain.operator import Token
from appliance.domain.zone import Zone
from appliance.web.api.routing import next_page, operation
from appliance.web.context import MOST_STREAMS, accounts, client, context, download

HIGHEST_SEQUENCE = 2**53  # What any reader of JSON holds exactly.
POLL_SECONDS = 0.2
HEARTBEAT_SECONDS = 2.0  # Only a write shows that a listener has gone.


class LogEntry(BaseModel):
    """An entry as `log --json` gives it. Each kind of event has further fields of its own."""

    model_config = ConfigDict(extra="allow")

    sequence: int
    id: str
    time: str = Field(description="ISO 8601, with the offset of the site's zone.")
    event: EventKind
    door: str | None
    actor: str | None
    person: str | None
    user: int | None = Field(default=None, description="The user number of `person`.")
    granted: bool | None = Field(default=None, description="Of a decision.")
    reason: str | None = None
    code: str | None = Field(default=None, description="Stands for the reason, and never changes.")
    picture: bool = False


class EventsQuery(LogFilters):
    """Which entries, and which page of them."""

    limit: int = Field(default=100, ge=1, le=LARGEST_PAGE)
    before: int | None = Field(default=None, ge=0, le=HIGHEST_SEQUENCE)


class Events(Checked):
    """One page of the log, the newest entry first."""

    items: list[LogEntry]
    total: int
    total_exact: bool = Field(description="If not, there are more.")
    next: str | None


class StreamQuery(LogFilters):
    """Which entries to stream."""

    after: int | None = Field(default=None, ge=0, le=HIGHEST_SEQUENCE, description="A sequence. By default, from now.")
    seconds: int | None = Field(default=None, ge=0, le=10**9, description="End after this long. By default, never.")


class EntryPath(Checked):
    """Names an entry of the log."""

    sequence: int = Field(ge=0, le=HIGHEST_SEQUENCE)


class ReportQuery(ReportFilters):
    """Whose entries, and which page of them."""

    limit: int = Field(default=100, ge=1, le=LARGEST_PAGE)
    start: str | None = Field(default=None, pattern=PLACE)


class Report(Checked):
    """One page of the report, the latest day first."""

    items: list[PersonDay]
    total: int
    total_exact: bool
    next: str | None


@operation("GET", "/events", Permission.VIEW)
def list_events(query: EventsQuery) -> Events:
    """Search the log."""
    page = client().send(ReadLogPage(**query.model_dump(exclude={"limit"}), count=query.limit))
    following = next_page({"before": page.older} if page.older else None)
    return Events(items=entries_of(page.entries), total=page.total.number, total_exact=page.total.exact, next=following)


@operation("GET", "/events.csv", Permission.VIEW, media="text/csv")
def export_events(query: LogFilters) -> Response:
    """The entries as a spreadsheet, the oldest first."""
    return download("log.csv", "text/csv", client().send(ExportLog(**dict(query))))


@operation("GET", "/events/stream", Permission.VIEW, media="text/event-stream")
def stream_events(query: StreamQuery) -> Response:
    """New entries, as server-sent events whose data is a LogEntry. With Last-Event-ID, none is missed."""
    filters = query.model_dump(exclude={"seconds"})
    if (resumed := request.headers.get("Last-Event-ID", "")).isdecimal() and len(resumed) < 16:
        filters["after"] = int(resumed)
    news, shared = client().send(ReadLogAfter(**filters)), context()
    token = next(each for each in accounts().tokens if each.actor == client().actor)
    if not shared.streams.acquire(blocking=False):
        raise Unavailable(f"{MOST_STREAMS} streams are open already; close one, or use a webhook")
    end = inf if query.seconds is None else time.monotonic() + query.seconds
    response = Response(_stream(Client(shared.setup.site, token.actor), token, news, end), mimetype="text/event-stream")
    response.call_on_close(shared.streams.release)
    return response


@operation("GET", "/events/<int:sequence>/picture", Permission.VIEW_PICTURES, media="image/jpeg")
def get_event_picture(path: EntryPath) -> Response:
    """The picture that was kept with an entry. Each look is logged."""
    return Response(client().send(ShowPicture(sequence=path.sequence)), mimetype="image/jpeg")


@operation("GET", "/report", Permission.VIEW)
def get_report(query: ReportQuery) -> Report:
    """How often each person was let in on each day, and the first and the last time."""
    page = client().send(ReadReportPage(**query.model_dump(exclude={"limit"}), count=query.limit))
    following = next_page({"start": page.next} if page.next else None)
    return Report(items=page.rows, total=page.total.number, total_exact=page.total.exact, next=following)


@operation("GET", "/report.csv", Permission.VIEW, media="text/csv")
def export_report(query: ReportFilters) -> Response:
    """The whole report as a spreadsheet."""
    return download("report.csv", "text/csv", client().send(ExportReport(**dict(query))))


def entries_of(events: Iterable[Event], zone: Zone | None = None) -> list[LogEntry]:
    zone = zone or site_zone(client().site)
    return [LogEntry.model_validate(wording.as_json(each, zone)) for each in events]


def _stream(own: Client, token: Token, news: LogNews, end: float) -> Iterator[str]:
    """It runs after the request has ended, and so on a client of its own."""
    zone, quiet_until = site_zone(own.site), -inf
    with own:
        while True:
            if news.entries or time.monotonic() >= quiet_until:
                entries = entries_of(news.entries, zone)
                yield "".join(f"id: {each.sequence}\ndata: {each.model_dump_json()}\n\n" for each in entries) or ":\n\n"
                quiet_until = time.monotonic() + HEARTBEAT_SECONDS
            if len(news.entries) < news.following.count:
                if time.monotonic() >= end:
                    return
                time.sleep(POLL_SECONDS)
            try:
                news = own.send(news.following)
                if token not in own.send(ReadAccounts()).tokens:
                    return
            except ApplianceError:  # The listener comes back, and is then told the cause.
                return
