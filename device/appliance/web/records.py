"""The log, the backup, and what is exported about people."""

import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from flask import Blueprint, Response, render_template, request

from appliance.app import history
from appliance.app.backup import create as backups
from appliance.app.people import disclosure
from appliance.app.people.sheet import write_sheet
from appliance.app.site import Site
from appliance.domain.dates import day_start
from appliance.domain.errors import ApplianceError
from appliance.web.context import download, site
from appliance.web.people import PERSON, numbered

PAGE_ENTRIES = 100
FILTERS = ("q", "outcome", "since", "until")

pages = Blueprint("records", __name__)


@pages.get("/log")
def log() -> str:
    wanted = replace(_typed_filter(), count=PAGE_ENTRIES, before=request.args.get("before", type=int))
    with site().store() as store:
        entries = list(history.search(store, wanted))
    older = entries[0].sequence if len(entries) == PAGE_ENTRIES else None
    typed = {key: request.args[key] for key in FILTERS if request.args.get(key)}
    return render_template("log.html", entries=entries[::-1], older=older, typed=typed)


@pages.get("/log.csv")
def export_log() -> Response:
    def lines(source: Site, wanted: history.Filter) -> Iterator[bytes]:
        with source.store() as store:
            yield from map(str.encode, history.as_csv(history.search(store, wanted)))

    return download("log.csv", "text/csv", lines(site(), _typed_filter()))


@pages.get("/people.csv")
def export_people() -> Response:
    with site().store() as store:
        return download("people.csv", "text/csv", iter(["".join(write_sheet(store.people)).encode()]))


@pages.get(f"{PERSON}/export")
def export_person(number: int) -> Response:
    archive = io.BytesIO()
    disclosure.export_person(site(), numbered(number).name, archive)
    return download(f"user-{number}.zip", "application/zip", iter([archive.getvalue()]))


@pages.get("/backup")
def backup() -> str:
    return render_template("backup.html", least=backups.LEAST_PASSPHRASE)


@pages.post("/backup")
def download_backup() -> Response:
    if request.form["passphrase"] != request.form["again"]:
        raise ApplianceError("the two passphrases differ")
    pieces = backups.backup(site(), request.form["passphrase"])
    return download(f"door-{datetime.now():%Y-%m-%d}.backup", "application/octet-stream", pieces)


@pages.app_template_filter()
def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


@pages.app_template_filter()
def detailed(entry: history.NamedEntry) -> str:
    """What the other columns of the log leave unsaid."""
    told = dict(entry.details)
    words = [str(told.pop(key)) for key in ("state", "reason") if told.get(key)]
    if entry.event == "decision":
        told = {"score": told.get("score") and f"{told['score']:.2f}"}
    for key, value in told.items():
        if value:
            shown = "" if value is True else "; ".join(map(str, value)) if isinstance(value, list) else value
            words.append(f"{key.replace('_', ' ')} {shown}".strip())
    return ", ".join(words)


def _typed_filter() -> history.Filter:
    since, until = day_start(request.args.get("since")), day_start(request.args.get("until"), 1)
    granted = {"granted": True, "denied": False}.get(request.args.get("outcome", ""))
    text = request.args.get("q")
    return history.Filter(granted=granted, since=since, until=until, text=text)
