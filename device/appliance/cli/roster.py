"""`people import` and `people export`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import ConsentOption, asked_consent, site_client, warn_of_damage
from appliance.cli.output import JsonOption, say, say_json, tracked, warn
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.bulk.plan import PhotoReader
    from appliance.app.client import Client
    from appliance.domain.shot import NewFace


def import_people(
    file: Annotated[Path, typer.Argument(help="A CSV file: name, card, group, from, until, photo, factors.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    consent: ConsentOption = None,
    dates: Annotated[DateOrder | None, typer.Option(case_sensitive=False, help="How to read 01/02/2030.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Add and change people from a spreadsheet. A bad row changes nothing.

    Example: appliance people import staff.csv --consent "signed forms" --dry-run
    """
    from appliance.app.bulk.plan import carry_out, plan_import
    from appliance.app.bulk.sheet import MOST_BYTES, read_sheet

    with file.open("rb") as source:
        sheet = read_sheet(source.read(MOST_BYTES + 1), str(file).encode(errors="backslashreplace").decode(), dates)
    with site_client() as client:
        plan = plan_import(client, sheet, _photos_beside(client, file), lambda lines: tracked(lines, "Reading"))
        if not dry_run:
            carry_out(client, plan, asked_consent(consent) if plan.needs_consent else None)
    for step in plan.steps:
        if as_json:
            say_json(
                {
                    "event": "planned" if dry_run else "imported",
                    "line": step.line,
                    "person": step.name,
                    "changes": step.changes,
                }
            )
        else:
            say(f"{step.name}: {', '.join(step.changes)}")
    for note in plan.notes:
        warn(note)
    (warn if as_json else say)(
        f"A dry run, so nothing is stored: {plan.counts}." if dry_run else f"Imported: {plan.counts}."
    )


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
    from appliance.app.people.queries import FindPerson, ListPeople
    from appliance.cli.saving import saving

    if (name is None) == (csv is None) or (csv and out):
        raise ApplianceError("give a NAME for one person's zip, or --csv FILE for everyone")
    if csv:
        from appliance.app.bulk.sheet import write_sheet

        with site_client() as client, saving(csv) as file:
            file.writelines(map(str.encode, write_sheet(client.send(ListPeople()))))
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
