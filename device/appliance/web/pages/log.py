"""The log."""

from datetime import datetime

from flask import Blueprint, Response, render_template, request

from appliance.app.history import SearchLog, as_csv
from appliance.domain.actor import Permission
from appliance.domain.dates import day_start
from appliance.web.context import client, download, needs

PAGE_ENTRIES = 100
FILTERS = ("q", "outcome", "since", "until")

pages = Blueprint("log", __name__)


@pages.get("/log")
@needs(Permission.VIEW)
def entries() -> str:
    page = {"count": PAGE_ENTRIES, "before": request.args.get("before", type=int)}
    found = list(client().send(_typed_search().model_copy(update=page)))
    older = found[0].sequence if len(found) == PAGE_ENTRIES else None
    typed = {key: request.args[key] for key in FILTERS if request.args.get(key)}
    return render_template("log.html", entries=found[::-1], older=older, typed=typed)


@pages.get("/log.csv")
@needs(Permission.VIEW)
def export() -> Response:
    return download("log.csv", "text/csv", as_csv(client().send(_typed_search())))


@pages.app_template_filter()
def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def _typed_search() -> SearchLog:
    since, until = day_start(request.args.get("since")), day_start(request.args.get("until"), 1)
    granted = {"granted": True, "denied": False}.get(request.args.get("outcome", ""))
    text = request.args.get("q")
    return SearchLog(granted=granted, since=since, until=until, text=text)
