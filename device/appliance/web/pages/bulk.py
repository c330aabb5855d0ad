"""Importing people from a spreadsheet."""

from collections import Counter
from pathlib import Path, PurePosixPath

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from appliance.app.bulk.plan import carry_out, plan_import
from appliance.app.bulk.planner import PhotoReader
from appliance.app.bulk.request import ImportRequest
from appliance.app.bulk.table import MOST_BYTES
from appliance.domain.actor import Permission
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError
from appliance.domain.shot import NewFace
from appliance.web.context import client, go_to, needs, scripted
from appliance.web.pages.enrol import face_reader, one_at_a_time
from appliance.web.pages.uploads import saved_photos, upload_folder

MOST_NOTES = 20

pages = Blueprint("bulk", __name__)


@pages.get("/import")
@needs(Permission.MANAGE_PEOPLE)
def form() -> str:
    return render_template("import.html", orders=list(DateOrder))


@pages.post("/import")
@needs(Permission.MANAGE_PEOPLE)
def import_people() -> ResponseReturnValue:
    upload, order = request.files["sheet"], request.form.get("dates", type=DateOrder)
    asked = ImportRequest(source=upload.filename or "the sheet", dates=order)
    with one_at_a_time(), upload_folder() as folder:
        plan = plan_import(client(), upload.read(MOST_BYTES + 1), asked, _faces_among(saved_photos(folder)))
    report = plan.report
    if request.form.get("act") != "import":
        page = "plan.html" if scripted() else "import.html"
        return render_template(page, plan=report, orders=list(DateOrder))
    carry_out(client(), plan, request.form.get("consent"), request.form.get("approval"))
    more = [f"There are {len(report.notes) - MOST_NOTES} more notes."] * (len(report.notes) > MOST_NOTES)
    return go_to(url_for("people.everyone"), f"Imported: {report.counts}.", *report.notes[:MOST_NOTES], *more)


def _faces_among(photos: list[Path]) -> PhotoReader:
    """A cell can name only an upload, and never a file on the door. Browsers send names without their folders."""
    reader, uploaded = face_reader(), {photo.name.casefold(): photo for photo in photos}
    sent = Counter((upload.filename or "").casefold() for upload in request.files.getlist("photos"))
    meant: dict[str, str] = {}

    def read_face(cell: str) -> NewFace:
        name = PurePosixPath(cell).name.casefold()
        if name not in uploaded:
            raise ApplianceError(f"the photo {cell[:300]!r} is not among those uploaded")
        if sent[name] > 1 or meant.setdefault(name, cell) != cell:
            raise ApplianceError(f"several photos are called {name!r}; give each a name of its own")
        return reader.from_paths([uploaded[name]]).face

    return read_face
