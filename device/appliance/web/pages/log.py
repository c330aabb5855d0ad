"""The log, its pictures, and the report of entries."""

import re
from collections.abc import Callable
from typing import TypeVar

from flask import Blueprint, Response, g, render_template, request

from appliance.app.log.export import ExportLog
from appliance.app.log.filters import LogFilters, ReportFilters, event_kind
from appliance.app.log.queries import HIGHEST_SEQUENCE, ListLoggedDoors, ReadLogPage
from appliance.app.log.report import PLACE, ExportReport, ReadReportPage
from appliance.app.log.show_picture import ShowPicture
from appliance.app.log.zone import site_zone
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError, Forbidden, Unavailable
from appliance.domain.event import EventKind
from appliance.domain.zone import Zone
from appliance.web.context import client, download, needs

REPORT_FIELDS = ("person", "door", "since", "until")
LOG_FIELDS = ("q", "outcome", "event", "actor", *REPORT_FIELDS)
OUTCOMES = {"granted": True, "denied": False}

Page = TypeVar("Page")
pages = Blueprint("log", __name__)


@pages.get("/log")
@needs(Permission.VIEW)
def entries() -> tuple[str, int]:
    before = request.args.get("before", type=_sequence)
    return _filtered("log.html", LOG_FIELDS, lambda: client().send(ReadLogPage(**dict(_filters()), before=before)))


@pages.get("/log.csv")
@needs(Permission.VIEW)
def export() -> Response:
    return download("log.csv", "text/csv", client().send(ExportLog(**dict(_filters()))))


@pages.get(f"/log/<int(max={HIGHEST_SEQUENCE}):sequence>.jpg")
@needs(Permission.VIEW_PICTURES)
def picture(sequence: int) -> Response:
    return Response(client().send(ShowPicture(sequence=sequence)), mimetype="image/jpeg")


@pages.get("/report")
@needs(Permission.VIEW)
def report() -> tuple[str, int]:
    start = typed if re.fullmatch(PLACE, typed := request.args.get("start", "")) else None
    wanted = ReadReportPage(**dict(_report_filters()), start=start)
    return _filtered("report.html", REPORT_FIELDS, lambda: client().send(wanted))


@pages.get("/report.csv")
@needs(Permission.VIEW)
def export_report() -> Response:
    return download("report.csv", "text/csv", client().send(ExportReport(**dict(_report_filters()))))


@pages.app_template_global()
def shown_zone() -> Zone:
    if "zone" not in g:
        g.zone = site_zone(client().site)
    zone: Zone = g.zone
    return zone


@pages.app_template_filter()
def moment(seconds: float) -> str:
    return shown_zone().stamp(seconds, "%Y-%m-%d %H:%M")


def _filtered(template: str, fields: tuple[str, ...], read: Callable[[], Page]) -> tuple[str, int]:
    """A filter that is refused stays in its field, under the reason."""
    page, refusal = None, None
    try:
        page = read()
    except (Forbidden, Unavailable):
        raise
    except ApplianceError as error:
        refusal = error
    typed, doors = _typed(fields), client().send(ListLoggedDoors())
    shown = render_template(template, page=page, refusal=refusal, typed=typed, doors=doors, kinds=sorted(EventKind))
    return shown, 400 if refusal else 200


def _typed(fields: tuple[str, ...]) -> dict[str, str]:
    return {key: request.args[key] for key in fields if request.args.get(key)}


def _report_filters() -> ReportFilters:
    return ReportFilters(**_typed(REPORT_FIELDS))


def _filters() -> LogFilters:
    typed = request.args
    kind, granted = event_kind(typed.get("event")), OUTCOMES.get(typed.get("outcome", ""))
    return LogFilters(
        **_typed(REPORT_FIELDS),
        event=(kind,) if kind else (),
        granted=granted,
        actor=typed.get("actor"),
        text=typed.get("q"),
    )


def _sequence(typed: str) -> int:
    return max(0, min(int(typed), HIGHEST_SEQUENCE))
