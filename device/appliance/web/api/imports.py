"""Importing people from a spreadsheet."""

from io import BytesIO
from typing import Annotated

from pydantic import Field

from appliance.app.bulk.plan import carry_out
from appliance.app.bulk.report import ImportReport
from appliance.app.bulk.request import Column, ImportRequest
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.dates import DateOrder
from appliance.web.api.files import File
from appliance.web.api.routing import MOST_UPLOAD_BYTES, Body, operation
from appliance.web.context import client
from appliance.web.photos import plan_upload


class Import(Body):
    """A sheet, and how to read it."""

    sheet: File = Field(description="CSV, XLSX, XLS or ODS.")
    photos: dict[str, File] = Field(default={}, max_length=2000, description="By the name that the sheet gives each.")
    dry_run: bool = False
    consent: str | None = Field(default=None, description="Of those who are new.")
    approval: str | None = Field(default=None, description="From a dry run that showed the same widening of access.")
    columns: dict[str, Annotated[Column, Field(strict=False)]] = Field(default={}, description="By heading, or as #3.")
    dates: Annotated[DateOrder, Field(strict=False)] | None = None
    worksheet: str | None = None
    keep_withdrawn: bool = Field(default=False, description="Leave out whatever gives back access that was taken.")


class Imported(Checked):
    """What an import has done, or would do."""

    stored: bool
    report: ImportReport


@operation("POST", "/imports", Permission.MANAGE_PEOPLE, most_bytes=MOST_UPLOAD_BYTES)
def import_people(body: Import) -> Imported:
    """Add and change people, all of them or none. A dry run lists every bad row, and what would widen access."""
    request = ImportRequest("the sheet", body.columns, body.dates, body.worksheet, body.keep_withdrawn)
    plan = plan_upload(body.sheet, request, [(name, BytesIO(photo)) for name, photo in body.photos.items()])
    if not body.dry_run:
        carry_out(client(), plan, body.consent, body.approval)
    return Imported(stored=not body.dry_run, report=plan.report)
