"""The backup, and what is exported about people."""

import time

from flask import Blueprint, Response, render_template, request

from appliance.app.backup.create import LEAST_PASSPHRASE, MakeBackup
from appliance.app.bulk.export import ExportPeople
from appliance.app.door_orders import GetStatus
from appliance.app.people.disclosure import ExportPerson
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError
from appliance.web.context import client, download, needs
from appliance.web.pages.log import shown_zone
from appliance.web.pages.people import PERSON, numbered

pages = Blueprint("records", __name__)


@pages.get("/people.csv")
@needs(Permission.MANAGE_PEOPLE)
def export_people() -> Response:
    return download("people.csv", "text/csv", client().send(ExportPeople()))


@pages.get(f"{PERSON}/export")
@needs(Permission.MANAGE_PEOPLE)
def export_person(number: int) -> Response:
    archive = client().send(ExportPerson(person=numbered(number).id))
    return download(f"user-{number}.zip", "application/zip", iter([archive]))


@pages.get("/backup")
@needs(Permission.MANAGE_SITE)
def backup() -> str:
    return render_template("backup.html", least=LEAST_PASSPHRASE, status=client().send(GetStatus()))


@pages.post("/backup")
@needs(Permission.MANAGE_SITE)
def download_backup() -> Response:
    if request.form["passphrase"] != request.form["again"]:
        raise ApplianceError("the two passphrases differ", field="again")
    pieces = client().send(MakeBackup(passphrase=request.form["passphrase"]))
    return download(f"door-{shown_zone().at(time.time()).date()}.backup", "application/octet-stream", pieces)
