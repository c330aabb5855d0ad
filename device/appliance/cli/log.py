"""`log`, `report` and `picture`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from appliance.cli.options import only_one, site_client
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.client import Client
    from appliance.app.log.filters import LogFilters
    from appliance.domain.event import Event

USUAL_COUNT = 200
COUNT_BEFORE_FOLLOWING = 10
POLL_SECONDS = 0.2

PersonOption = Annotated[list[str] | None, typer.Option(metavar="PERSON", help="Only this person's entries.")]
DoorOption = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this door's.")]
SinceOption = Annotated[
    list[str] | None, typer.Option(metavar="WHEN", help="A day, a day and a time, a time, yesterday, or like -2h.")
]
UntilOption = Annotated[
    list[str] | None, typer.Option(metavar="WHEN", help="The last day, or the time at which to stop.")
]
CsvOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a spreadsheet; - prints it.")]


def log(
    last: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"How many of the newest entries: {USUAL_COUNT}, or with --csv all."),
    ] = None,
    before: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=10**18, help="Only entries before this sequence.")
    ] = None,
    person: PersonOption = None,
    door: DoorOption = None,
    actor: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only what this operator or token did.")
    ] = None,
    event: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Only this kind, such as decision. Repeat for several.")
    ] = None,
    granted: Annotated[bool | None, typer.Option("--granted/--denied", help="Only these decisions.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    text: Annotated[
        list[str] | None, typer.Option("--search", metavar="TEXT", help="Part of a name or a detail.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on showing new entries, until Ctrl-C.")] = False,
    csv: CsvOption = None,
    check: Annotated[bool, typer.Option("--check", help="Look through the whole log for edits and gaps.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show decisions and administrative acts, oldest first. Times are in the site's zone.

    Example: appliance log --person Ada --since "2030-03-01 22:00" --until 06:00 --denied
    """
    from appliance.app.log.export import ExportLog
    from appliance.app.log.filters import LogFilters, event_kind
    from appliance.cli.saving import saving

    if csv and (as_json or check):
        raise ApplianceError("--csv goes with neither --json nor --check")
    if follow and (csv or check or before is not None):
        raise ApplianceError("--follow goes with none of --csv, --check and --before")
    filters = LogFilters(
        **_one_each(person=person, door=door, actor=actor, since=since, until=until),
        event=tuple(filter(None, map(event_kind, event or ()))),
        granted=granted,
        text=only_one("--search", text),
    )
    with site_client() as client:
        client.site.config()
        if check:
            _check(client, as_json)
        elif csv:
            with saving(csv) as file:
                file.writelines(client.send(ExportLog(**dict(filters), count=last, before=before)))
            _say_written(csv)
        elif follow:
            _follow(client, filters, last or COUNT_BEFORE_FOLLOWING, as_json)
        else:
            _show(client, filters, last or USUAL_COUNT, before, as_json)


def report(
    person: PersonOption = None,
    door: DoorOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how often each person was let in on each day, and the first and the last time. The latest day comes first.

    Example: appliance report --since 2030-03-01 --until 2030-03-31 --csv march.csv
    """
    from appliance.app.log.filters import ReportFilters
    from appliance.app.log.queries import LARGEST_PAGE
    from appliance.app.log.report import ExportReport, ReadReport, ReadReportPage
    from appliance.app.log.zone import site_zone
    from appliance.cli.saving import saving

    if csv and as_json:
        raise ApplianceError("give either --csv or --json")
    filters = dict(ReportFilters(**_one_each(person=person, door=door, since=since, until=until)))
    with site_client() as client:
        if csv:
            with saving(csv) as file:
                file.writelines(client.send(ExportReport(**filters)))
            _say_written(csv)
        elif as_json:
            for row in client.send(ReadReport(**filters)):
                say_json(row.model_dump(mode="json"))
        else:
            page = client.send(ReadReportPage(**filters, count=LARGEST_PAGE))
            rows = [
                (str(row.day), row.person, row.staff_id or "-", str(row.entries), f"{row.first:%T}", f"{row.last:%T}")
                for row in page.rows
            ]
            if rows:
                say_table(("Day", "Person", "ID", "Entries", "First", "Last"), rows)
            rest = " For all, add --csv or --json." if page.next else ""
            warn(f"Rows: {len(rows):,} of {page.total}. Times are in {site_zone(client.site).name}.{rest}")


def picture(
    sequence: Annotated[int, typer.Argument(metavar="N", min=0, max=10**18, help="As in the log's [picture N].")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JPEG to write; - prints it.")],
) -> None:
    """Save the picture that was kept with an entry of the log. The log notes who has looked.

    Example: appliance picture 1234 --out visitor.jpg
    """
    from appliance.app.log.show_picture import ShowPicture
    from appliance.cli.saving import saving

    with site_client() as client, saving(out) as file:
        file.write(client.send(ShowPicture(sequence=sequence)))
    if str(out) != "-":
        say(f"Saved as {out}. That copy is not encrypted, and is not erased with the others.")


def _one_each(**options: list[str] | None) -> dict[str, Any]:
    return {name: only_one(f"--{name}", given) for name, given in options.items()}


def _say_written(path: Path) -> None:
    if str(path) != "-":
        say(f"Wrote {path}. It is not encrypted.")


def _check(client: "Client", as_json: bool) -> None:
    from appliance.app.log.queries import CheckLog

    verdict = client.send(CheckLog())
    if as_json:
        say_json({"event": "checked", "entries": verdict.entries, "faults": verdict.faults})
    else:
        for line in verdict.faults or [f"The log is intact: {verdict.entries} entries."]:
            say(line)
    raise typer.Exit(1 if verdict.faults else 0)


def _show(client: "Client", filters: "LogFilters", count: int, before: int | None, as_json: bool) -> None:
    from appliance.app.log.queries import LARGEST_PAGE, ListLoggedDoors, ReadLogPage, SearchLog
    from appliance.app.log.zone import site_zone

    show, shown, oldest = _printer(client, as_json), 0, None
    page = client.send(ReadLogPage(**dict(filters), count=min(count, LARGEST_PAGE), before=before))
    whole = count <= LARGEST_PAGE or not page.older
    for entry in page.entries[::-1] if whole else client.send(SearchLog(**dict(filters), count=count, before=before)):
        show(entry)
        shown, oldest = shown + 1, oldest or entry.sequence
    if not as_json:
        rest = f" For older ones, add --before {oldest}." if page.older and shown == count else ""
        if filters.door and not shown:
            rest = f" The log's doors are: {', '.join(client.send(ListLoggedDoors()))}."
        warn(f"Entries: {shown:,} of {page.total}. Times are in {site_zone(client.site).name}.{rest}")


def _follow(client: "Client", filters: "LogFilters", count: int, as_json: bool) -> None:
    """It reads the log, so it needs no daemon, and goes on across a restart of one."""
    from appliance.app.log.queries import ReadLogAfter, SearchLog

    show, news = _printer(client, as_json), client.send(ReadLogAfter(**dict(filters)))
    for entry in client.send(SearchLog(**dict(filters), count=count, before=news.reached + 1)):
        show(entry)
    while True:
        news = client.send(news.following)
        for entry in news.entries:
            show(entry)
        if not news.entries:
            time.sleep(POLL_SECONDS)


def _printer(client: "Client", as_json: bool) -> Callable[["Event"], None]:
    from appliance.app.log.queries import ListLoggedDoors
    from appliance.app.log.zone import site_zone
    from appliance.domain import wording

    zone = site_zone(client.site)
    if as_json:
        return lambda entry: say_json(wording.as_json(entry, zone))
    doors = set(client.send(ListLoggedDoors()))

    def show(entry: "Event") -> None:
        doors.update(filter(None, [entry.door]))
        door = f" [{entry.door}]" if len(doors) > 1 and entry.door else ""
        pictured = f" [picture {entry.sequence}]" if entry.has_picture else ""
        say(f"{zone.stamp(entry.time)}{door} {wording.sentence(entry)}{pictured}")

    return show
