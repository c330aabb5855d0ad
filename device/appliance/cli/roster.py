"""`people import` and `people export`."""

import os
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import ConsentOption, asked_consent, site_networks, the_site
from appliance.cli.output import JsonOption, say, say_json, tracked, warn
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.people.changes import Biometric
    from appliance.app.people.roster import FaceReader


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
    from appliance.app.control import writer_of
    from appliance.app.people.roster import carry_out, plan_import
    from appliance.app.people.sheet import MOST_BYTES, read_sheet

    site = the_site()
    with file.open("rb") as source:
        sheet = read_sheet(source.read(MOST_BYTES + 1), str(file), dates)
    plan = plan_import(site, sheet, _faces_beside(file), lambda lines: tracked(lines, "Reading"))
    if not dry_run:
        consent = asked_consent(consent) if plan.needs_consent else None
        with writer_of(site) as writer:
            carry_out(plan, consent, writer)
    steps = plan.steps
    for step in steps:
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
    new = sum(step.new for step in steps)
    counts = f"{new} new, {len(steps) - new} changed, {plan.unchanged} unchanged"
    (warn if as_json else say)(f"A dry run, so nothing is stored: {counts}." if dry_run else f"Imported: {counts}.")


def _faces_beside(sheet: Path) -> "FaceReader":
    loaded = cache(site_networks)

    def read_face(photo: str) -> "Biometric":
        from appliance.app.enrolment.session import EnrolmentSession
        from appliance.capture.registration import Registration

        path = sheet.parent / photo
        if not os.path.exists(path):  # noqa: PTH110  It also takes a name that no file can have.
            raise ApplianceError(f"cannot find the photo {str(path)[:300]!r}")
        networks = loaded()
        session = EnrolmentSession(networks, "visible", Registration.load(the_site().home))
        session.add_path(path)
        return session.finish()

    return read_face


def export(
    name: Annotated[str | None, typer.Argument(help="The person who asks what is held about them.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Their zip; by default NAME.zip.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Everyone, as a spreadsheet; - prints it.")] = None,
) -> None:
    """Export one person's record, log and pictures, or everyone's cards, groups and dates.

    Example: appliance people export Ada
    """
    from appliance.app.people.disclosure import export_person
    from appliance.cli.saving import saving

    if (name is None) == (csv is None) or (csv and out):
        raise ApplianceError("give a NAME for one person's zip, or --csv FILE for everyone")
    site = the_site()
    if csv:
        from appliance.app.people.sheet import write_sheet

        with site.store() as store, saving(csv) as file:
            file.writelines(map(str.encode, write_sheet(store.people)))
        if str(csv) != "-":
            say(f"Wrote {csv}. It is not encrypted.")
    elif name is not None:
        path = out or Path(re.sub(r"\W+", "_", name)[:50] + ".zip")
        if not out and path.exists():
            raise ApplianceError(f"{path}: already exists; name the file with --out")
        with saving(path) as file:
            export_person(site, name, file)
        if str(path) != "-":
            say(f"Wrote {path}. It is not encrypted.")
