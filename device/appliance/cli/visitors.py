"""`visitors`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli import people
from appliance.cli.options import FromOption, GroupsOption, site_client, typed_when, warn_of_clock
from appliance.cli.output import JsonOption, say, say_json
from appliance.domain.errors import ApplianceError

QR_KINDS = ("png", "svg", "pdf")

app = typer.Typer(help="Give and list visitors' passes.\n\nExample: appliance visitors list", no_args_is_help=True)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="Any name. It never changes someone who is enrolled.")],
    valid_until: Annotated[str, typer.Option("--until", metavar="WHEN", help="A day, a day and time, or like +2h.")],
    valid_from: FromOption = None,
    uses: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="How often it opens. By default, no limit.")
    ] = None,
    group: GroupsOption = None,
    qr: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a code for the door's camera: .png, .svg or .pdf.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give a visitor a PIN, which is shown once. They are erased when the pass ends or is used up.

    Example: appliance visitors add "Parcel service" --until +2h --uses 1 --qr pass.png
    """
    import segno

    from appliance.app.people.visitors import QR_SCALE, IssuePass
    from appliance.cli.saving import saving
    from appliance.domain.wording import terms

    kind = qr.suffix.lower().removeprefix(".") if qr else None
    if qr and kind not in QR_KINDS:
        raise ApplianceError(f"{qr}: expected a name that ends in .png, .svg or .pdf")
    start, end = typed_when("--from", valid_from), typed_when("--until", valid_until) or ""
    request = IssuePass(name=name, valid_from=start, valid_until=end, uses=uses, groups=tuple(group or ()), qr=bool(qr))
    with ExitStack() as opened:
        # The file is opened first, so that no pass is made whose code cannot be saved.
        file = opened.enter_context(saving(qr)) if qr else None
        issued = opened.enter_context(site_client()).send(request)
        if file and issued.qr_text:
            segno.make_qr(issued.qr_text, error="m").save(file, kind=kind, scale=QR_SCALE, light="white")
    visitor = issued.person
    if as_json:
        secrets = {"user": visitor.number, "pin": issued.pin, "qr": qr and str(qr)}
        say_json({"event": "pass", "person": visitor.name} | visitor.disclosed() | secrets)
    else:
        say(f"A pass for {visitor.name}: user {visitor.number}, PIN {issued.pin}. Access: {', '.join(terms(visitor))}.")
        say(f"On the keypad: {visitor.number}#{issued.pin}#" + (f". Or show {qr} to the camera." if qr else ""))
    warn_of_clock(visitor)


@app.command("list")
def list_visitors(as_json: JsonOption = False) -> None:
    """List the passes that are not used up or erased. `people remove` withdraws one.

    Example: appliance visitors list --json
    """
    from appliance.app.people.queries import ListPeople

    with site_client() as client:
        people.say_people([each for each in client.send(ListPeople()) if each.visitor], as_json, "There is no pass.")
