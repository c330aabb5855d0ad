"""The log, the backup, and what is exported about people."""

from datetime import datetime

from flask import Blueprint, Response, render_template, request

from appliance.app.backup.create import LEAST_PASSPHRASE, MakeBackup
from appliance.app.bulk.sheet import write_sheet
from appliance.app.history import SearchLog, as_csv
from appliance.app.people.disclosure import ExportPerson
from appliance.app.people.queries import ListPeople
from appliance.domain.dates import day_start
from appliance.domain.errors import ApplianceError
from appliance.web.context import client, download
from appliance.web.pages.people import PERSON, numbered

PAGE_ENTRIES = 100
FILTERS = ("q", "outcome", "since", "until")

pages = Blueprint("records", __name__)


@pages.get("/log")
def log() -> str:
    page = {"count": PAGE_ENTRIES, "before": request.args.get("before", type=int)}
    entries = list(client().send(_typed_search().model_copy(update=page)))
    older = entries[0].sequence if len(entries) == PAGE_ENTRIES else None
    typed = {key: request.args[key] for key in FILTERS if request.args.get(key)}
    return render_template("log.html", entries=entries[::-1], older=older, typed=typed)


@pages.get("/log.csv")
def export_log() -> Response:
    return download("log.csv", "text/csv", as_csv(client().send(_typed_search())))


@pages.get("/people.csv")
def export_people() -> Response:
    return download("people.csv", "text/csv", map(str.encode, write_sheet(client().send(ListPeople()))))


@pages.get(f"{PERSON}/export")
def export_person(number: int) -> Response:
    archive = client().send(ExportPerson(person=numbered(number).id))
    return download(f"user-{number}.zip", "application/zip", iter([archive]))


@pages.get("/backup")
def backup() -> str:
    return render_template("backup.html", least=LEAST_PASSPHRASE)


@pages.post("/backup")
def download_backup() -> Response:
    if request.form["passphrase"] != request.form["again"]:
        raise ApplianceError("the two passphrases differ")
    pieces = client().send(MakeBackup(passphrase=request.form["passphrase"]))
    return download(f"door-{datetime.now():%Y-%m-%d}.backup", "application/octet-stream", pieces)


@pages.app_template_filter()
def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def _typed_search() -> SearchLog:
    since, until = day_start(request.args.get("since")), day_start(request.args.get("until"), 1)
    granted = {"granted": True, "denied": False}.get(request.args.get("outcome", ""))
    text = request.args.get("q")
    return SearchLog(granted=granted, since=since, until=until, text=text)
