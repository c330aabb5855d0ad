"""People in bulk, for every interface: `plan_import` is the dry run, and `carry_out` stores what it found."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from appliance.app.bulk.command import ImportPeople, ImportStep
from appliance.app.bulk.planner import PhotoReader, Planner
from appliance.app.bulk.report import ImportReport, RowChanges
from appliance.app.bulk.request import ImportRequest
from appliance.app.bulk.sheet import Line, read_sheet
from appliance.app.client import Client
from appliance.app.people.queries import ListPeople
from appliance.domain.errors import ApplianceError, Conflict, Cure
from appliance.domain.person import clean_consent
from appliance.domain.shot import NewFace

MOST_SHOTS = 2500  # Of about 15 KB each. They reach the daemon in one message, and cards wait while they are written.
TRIES = 4  # To store it, while others keep changing the site.


@dataclass(frozen=True)
class ImportPlan:
    """What a sheet would do: the report to show, and the steps to store."""

    report: ImportReport
    steps: tuple[ImportStep, ...]


def no_photos(cell: str) -> NewFace:
    raise ApplianceError(f"the photo {cell[:300]!r} was not sent with the sheet")


def plan_import(
    client: Client,
    content: bytes,
    request: ImportRequest,
    read_photo: PhotoReader = no_photos,
    track: Callable[[Sequence[Line]], Iterable[Line]] = iter,
) -> ImportPlan:
    """Changes nothing. Bad rows and doubtful columns are in the report; only a file with no table is an error."""
    config = client.site.config()
    people = [person for person in client.send(ListPeople()) if not person.visitor]
    sheet = read_sheet(content, request, config.groups, people)
    planner = Planner(client, config, people, sheet.lines, read_photo, request.keep_withdrawn)
    for line in track(sheet.lines):
        planner.add(line)
        if planner.shots > MOST_SHOTS:
            raise ApplianceError(f"{request.source}: more than {MOST_SHOTS} new photos by line {line.number}; split it")
    planner.check_cards()
    bad_rows = sorted((*sheet.bad_rows, *planner.bad_rows), key=lambda row: row.line)
    bad_lines = {row.line for row in bad_rows}
    rows = tuple(row for row in planner.rows if row.line not in bad_lines)
    new = sum(not row.person for row in rows)
    report = ImportReport(
        source=request.source,
        columns=sheet.columns,
        dates=sheet.dates,
        bad_rows=tuple(bad_rows),
        rows=rows,
        notes=(*sheet.notes, *planner.notes),
        new=new,
        changed=len(rows) - new,
        unchanged=planner.unchanged,
        needs_consent=any(step.face or not step.person for step in planner.steps),
        storable=not (bad_rows or any(column.problem for column in sheet.columns)),
        approval=_approval(rows),
    )
    return ImportPlan(report, tuple(planner.steps))


def carry_out(client: Client, plan: ImportPlan, consent: str | None, approval: str | None = None) -> None:
    """Stores all of it or nothing. If it widens access, `approval` must be that of a report with the same widening."""
    report = plan.report
    report.require_storable()
    if report.approval and approval != report.approval:
        raise Conflict(f"{report.source}: {_unapproved(report)}, so nothing is stored", Cure.APPROVE_IMPORT)
    if report.needs_consent:
        clean_consent(consent or "")
    command = ImportPeople(source=report.source, consent=consent, steps=plan.steps)
    if plan.steps and not any(client.send(command) for _ in range(TRIES)):
        raise Conflict("people kept being changed during the import, so nothing is stored", Cure.LOOK_AGAIN)


def _approval(rows: Iterable[RowChanges]) -> str | None:
    widening = [(row.person, row.name, row.changes) for row in rows if row.widens]
    return hashlib.sha256(ascii(widening).encode()).hexdigest()[:16] if widening else None


def _unapproved(report: ImportReport) -> str:
    back = [row for row in report.rows if any(change.gives_back for change in row.changes)]
    first, *others = back or [row for row in report.rows if row.widens]
    who = f"{first.name!r} on line {first.line}" + (f" and {len(others)} more" if others else "")
    return f"it would give back what was taken from {who}" if back else f"it would widen the access of {who}"
