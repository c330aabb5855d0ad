"""`people import` and `people export`."""

import os
import re
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.app.bulk.request import Column, ImportRequest
from appliance.cli.options import ConsentOption, asked_consent, say_confirmation, site_client, warn_of_damage
from appliance.cli.output import JsonOption, say, say_json, tracked, warn
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.bulk.planner import PhotoReader
    from appliance.app.bulk.report import ImportReport, RowChanges
    from appliance.app.client import Client
    from appliance.domain.shot import NewFace


def import_people(
    file: Annotated[Path, typer.Argument(help="A CSV, XLSX, XLS or ODS file with a row for each person.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change, and every bad row.")] = False,
    consent: ConsentOption = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="HEADING=COLUMN", help=f"What a column is: {', '.join(Column)}.")
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="HEADING", help="A column to pass over.")] = None,
    dates: Annotated[DateOrder | None, typer.Option(case_sensitive=False, help="How to read 01/02/2030.")] = None,
    worksheet: Annotated[str | None, typer.Option(metavar="NAME", help="Which one of a workbook to read.")] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Widen access, or give it back, without asking.")] = False,
    keep_withdrawn: Annotated[
        bool, typer.Option("--keep-withdrawn", help="Leave out whatever gives back access that was taken away.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Add and change people from a spreadsheet, all of them or none.

    Example: appliance people import staff.xlsx --column "Austritt=until" --dry-run
    """
    from appliance.app.bulk.plan import carry_out, plan_import
    from appliance.app.bulk.table import MOST_BYTES

    source = str(file).encode(errors="backslashreplace").decode()
    columns = dict(map(_named_column, column or ())) | dict.fromkeys(ignore or (), Column.IGNORE)
    request = ImportRequest(source, columns, dates, worksheet, keep_withdrawn)
    with file.open("rb") as opened:
        content = opened.read(MOST_BYTES + 1)
    with site_client() as client:
        plan = plan_import(
            client, content, request, _photos_beside(client, file), partial(tracked, description="Reading")
        )
        report = plan.report
        if dry_run or not report.storable:
            _show_check(report, as_json, dry_run)
            report.require_storable()
        else:
            approval = _approval(report, accept)
            agreed = asked_consent(consent) if report.needs_consent and approval == report.approval else None
            carry_out(client, plan, agreed, approval)
            _show_rows(report, as_json, "imported")
            say_confirmation(client, tell=warn if as_json else say)
    for note in report.notes:
        warn(note)
    (warn if as_json else say)(
        f"A dry run, so nothing is stored: {report.counts}." if dry_run else f"Imported: {report.counts}."
    )


def _named_column(typed: str) -> tuple[str, Column]:
    heading, equals, column = typed.rpartition("=")
    name = re.sub(r"[-\s]", "_", column.strip().lower())
    if not equals or name not in list(Column):
        raise ApplianceError(f"--column: expected HEADING=COLUMN with one of {', '.join(Column)}, not {typed!r}")
    return heading.strip(), Column(name)


def _approval(report: "ImportReport", accepted: bool) -> str | None:
    """Shows what widens access. A script goes on unasked, unless that would give back what was taken away."""
    for row in report.rows:
        if row.widens:
            warn(f"Line {row.line}: {_in_words(row)}")
    if accepted or not report.approval:
        return report.approval
    if not sys.stdin.isatty():
        return None if report.gives_back else report.approval
    return report.approval if typer.confirm("Widen their access?", err=True) else None


def _show_check(report: "ImportReport", as_json: bool, dry_run: bool) -> None:
    if dry_run:
        read = (f"{each.heading or f'#{each.place}'} = {each.column}" for each in report.columns if each.column)
        (warn if as_json else say)(f"Columns: {', '.join(read)}.")
        _show_rows(report, as_json, "planned")
    for column in report.columns:
        if column.problem and as_json:
            say_json({"event": "bad_column", **asdict(column)})
        elif column.problem:
            say(f"Column {column.place}: {column.problem}")
    for bad in report.bad_rows:
        if as_json:
            say_json({"event": "bad_row", "line": bad.line, "person": bad.name, "message": bad.message})
        else:
            say(f"Line {bad.line}{f' ({bad.name})' if bad.name else ''} is bad: {bad.message}")


def _show_rows(report: "ImportReport", as_json: bool, event: str) -> None:
    for row in report.rows:
        if as_json:
            fields = {"changes": _changes(row), "values": list(map(asdict, row.changes)), "widens": row.widens}
            say_json({"event": event, "line": row.line, "person": row.name, **fields})
        else:
            say(_in_words(row))


def _in_words(row: "RowChanges") -> str:
    return f"{row.name}: {', '.join(_changes(row))}"


def _changes(row: "RowChanges") -> list[str]:
    words = [] if row.person else ["new"]
    for change in row.changes:
        old = f"{change.old or 'none'} -> " if row.person or change.old else ""
        mark = (
            " (WIDENS ACCESS, gives back what was taken)" if change.gives_back else " (WIDENS ACCESS)" * change.widens
        )
        words.append(f"{change.field} {old}{change.new or 'none'}{mark}")
    return words


def _photos_beside(client: "Client", sheet: Path) -> "PhotoReader":
    from appliance.app.enrolment.reader import FaceReader

    reader = FaceReader(client)

    def read_photo(cell: str) -> "NewFace":
        path = sheet.parent / cell
        if not os.path.exists(path):  # noqa: PTH110  It also takes a name that no file can have.
            raise ApplianceError(f"cannot find the photo {str(path)[:300]!r}")
        return reader.from_paths([path]).face

    return read_photo


def export(
    name: Annotated[str | None, typer.Argument(help="The person who asks what is held about them.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Their zip; by default NAME.zip.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Everyone, as a spreadsheet; - prints it.")] = None,
) -> None:
    """Export one person's record, log and pictures, or everyone's cards, groups and dates.

    Example: appliance people export Ada
    """
    from appliance.app.people.disclosure import ExportPerson
    from appliance.app.people.queries import FindPerson
    from appliance.cli.saving import saving

    if (name is None) == (csv is None) or (csv and out):
        raise ApplianceError("give a NAME for one person's zip, or --csv FILE for everyone")
    if csv:
        from appliance.app.bulk.export import ExportPeople

        with site_client() as client, saving(csv) as file:
            file.writelines(client.send(ExportPeople()))
            warn_of_damage(client)
        if str(csv) != "-":
            say(f"Wrote {csv}. It is not encrypted.")
    elif name is not None:
        path = out or Path(re.sub(r"\W+", "_", name)[:50] + ".zip")
        if not out and path.exists():
            raise ApplianceError(f"{path}: already exists; name the file with --out")
        with site_client() as client, saving(path) as file:
            file.write(client.send(ExportPerson(person=client.send(FindPerson(reference=name)).id)))
        if str(path) != "-":
            say(f"Wrote {path}. It is not encrypted.")
