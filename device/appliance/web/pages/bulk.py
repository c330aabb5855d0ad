"""Importing people from a spreadsheet."""

from collections.abc import Sequence
from hashlib import sha256

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from appliance.app.bulk.plan import carry_out
from appliance.app.bulk.report import ColumnReading, ImportReport
from appliance.app.bulk.request import Column, ImportRequest
from appliance.app.bulk.table import MOST_BYTES
from appliance.app.people.search import SearchPeople
from appliance.domain.actor import Permission
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError, Conflict, Cure
from appliance.web.context import client, needs
from appliance.web.cures import CURES, STATUS, with_cure
from appliance.web.doors import go_to_confirmed
from appliance.web.pages.fields import typed
from appliance.web.photos import form_photos, plan_upload

MOST_NOTES = 20
MOST_ROWS = 500  # Of those that are neither bad nor widen access.
FIELDS: dict[Cure | None, str] = {Cure.NAME_WORKSHEET: "worksheet", Cure.NAME_COLUMN: "names"}
# The other cures name buttons and fields of other pages.
ROW_CURES = {cure: CURES[cure] for cure in (Cure.GIVE_DATE_ORDER, Cure.ADD_GROUP, Cure.NAME_COLUMN)}

pages = Blueprint("bulk", __name__)


@pages.get("/import")
@needs(Permission.MANAGE_PEOPLE)
def form() -> str:
    return render_template("import.html", orders=list(DateOrder))


@pages.post("/import")
@needs(Permission.MANAGE_PEOPLE)
def import_people() -> ResponseReturnValue:
    upload = request.files["sheet"]
    content, asked = upload.read(MOST_BYTES + 1), _typed_request(upload.filename or "the sheet")
    try:
        plan = plan_upload(content, asked, form_photos())
    except ApplianceError as error:
        error.field = FIELDS.get(error.cure, "sheet")
        raise
    report = plan.report
    checked = sha256(ascii(report.rows).encode()).hexdigest()
    if request.form.get("act") != "import":
        return _dry_run(report, asked, checked)
    try:
        if request.form.get("checked") not in (None, checked):
            raise Conflict("the sheet, the choices or the people have changed since the dry run, so nothing is stored")
        carry_out(client(), plan, request.form.get("consent"), request.form.get("approval"))
    except ApplianceError as error:
        if error.field == "consent":
            raise
        return _dry_run(report, asked, checked, with_cure(error)), STATUS[error.kind]
    client().send(SearchPeople(limit=1))  # The index catches up now, and not while the next page loads.
    more = [f"There are {len(report.notes) - MOST_NOTES} more notes."] * (len(report.notes) > MOST_NOTES)
    return go_to_confirmed(url_for("people.everyone"), f"Imported: {report.counts}.", *report.notes[:MOST_NOTES], *more)


@pages.app_template_filter()
def column_name(column: str) -> str:
    return {"staff_id": "Staff ID", "facility": "Facility code"}.get(column, column.replace("_", " ").capitalize())


@pages.app_template_global()
def column_key(column: ColumnReading, among: Sequence[ColumnReading]) -> str:
    """By its heading where that will do, so that a choice follows its column when the sheet is mended."""
    unique = sum(each.heading.casefold() == column.heading.casefold() for each in among) == 1
    return " ".join(column.heading.split()) if column.heading and unique else f"#{column.place}"


def _typed_request(source: str) -> ImportRequest:
    named = dict.fromkeys(filter(None, [typed("names")]), Column.NAME)
    for key in request.form:
        if key.startswith("column:") and (column := request.form.get(key, type=Column)):
            named[key.removeprefix("column:")] = column
    order = request.form.get("dates", type=DateOrder)
    return ImportRequest(source, named, order, typed("worksheet"), "keep_withdrawn" in request.form)


def _dry_run(report: ImportReport, asked: ImportRequest, checked: str, error: str | None = None) -> str:
    """`checked` stands for the changes shown, so that Import stores no others."""
    return render_template(
        "plan.html",
        plan=report,
        checked=checked,
        named=asked.columns,
        columns=list(Column),
        cures=ROW_CURES,
        most_rows=MOST_ROWS,
        error=error,
    )
