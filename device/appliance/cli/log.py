"""`log`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import site_client
from appliance.cli.output import JsonOption, say, say_json
from appliance.domain.errors import ApplianceError

USUAL_COUNT = 200


def log(
    last: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"How many of the newest entries: {USUAL_COUNT}, or with --csv all."),
    ] = None,
    person: Annotated[str | None, typer.Option(metavar="PERSON", help="Only this person's entries.")] = None,
    event: Annotated[str | None, typer.Option(metavar="KIND", help="Only this kind, such as decision.")] = None,
    granted: Annotated[bool | None, typer.Option("--granted/--denied", help="Only these decisions.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="The first day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day.")] = None,
    text: Annotated[str | None, typer.Option("--search", metavar="TEXT", help="Part of a name or a detail.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a spreadsheet; - prints it.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Look through the whole log for edits and gaps.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show decisions and administrative acts, oldest first.

    Example: appliance log --person Ada --since 2030-03-01 --denied
    """
    from appliance.app.history import CheckLog, SearchLog, as_csv
    from appliance.app.people.queries import FindPerson
    from appliance.cli.saving import saving
    from appliance.domain import wording

    if csv and (as_json or check):
        raise ApplianceError("--csv goes with neither --json nor --check")
    with site_client() as client:
        client.site.config()
        if check:
            verdict = client.send(CheckLog())
            if as_json:
                say_json({"event": "checked", "entries": verdict.entries, "faults": verdict.faults})
            else:
                for line in verdict.faults or [f"The log is intact: {verdict.entries} entries."]:
                    say(line)
            raise typer.Exit(1 if verdict.faults else 0)
        wanted = SearchLog(
            person=client.send(FindPerson(reference=person)).id if person else None,
            event=event,
            granted=granted,
            since=_midnight("--since", since, 0),
            until=_midnight("--until", until, 1),
            text=text,
            count=last or (None if csv else USUAL_COUNT),
        )
        entries = client.send(wanted)
        if csv:
            with saving(csv) as file:
                file.writelines(as_csv(entries))
            return
        for entry in entries:
            if as_json:
                say_json(wording.as_json(entry))
            else:
                say(f"{wording.logged_at(entry):%Y-%m-%d %H:%M:%S} {wording.sentence(entry)}")


def _midnight(option: str, typed: str | None, days_later: int) -> datetime | None:
    from appliance.domain.dates import day_start

    try:
        return day_start(typed, days_later)
    except ApplianceError as error:
        raise ApplianceError(f"{option}: {error}") from error
