"""`fleet`, and what other commands say on a site with several doors."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import site_client
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.client import Client
    from appliance.app.fleet.running_head import DoorHealth

app = typer.Typer(help="Serve several doors from one head.\n\nExample: appliance fleet status", no_args_is_help=True)
DoorArgument = Annotated[str, typer.Argument(help="The door's name, as groups name it.")]


@app.command()
def init(
    listen: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run a broker here for the doors.")] = None,
    address: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Where doors reach it, if not where it listens.")
    ] = None,
    server: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Use your own NATS cluster. Repeat for each server.")
    ] = None,
    ca_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The authority of that cluster.")] = None,
    name: Annotated[str | None, typer.Option(metavar="DOOR", help="A name for the head's own door.")] = None,
) -> None:
    """Make this site a head, which holds the people and the log of all doors.

    Example: appliance fleet init --listen 192.168.1.10:8471
    """
    from appliance.app.fleet.commands import GetPlace
    from appliance.fleet.head.founding import with_cluster, with_own_server

    if (listen is None) == (not server) or (server and address) or (listen and ca_file):
        raise ApplianceError("give either --listen, with any --address, or --server, with any --ca-file")
    with site_client() as client:
        config = client.site.config().fleet
        if role := client.send(GetPlace()).role:
            raise ApplianceError(f"this site is a {'head' if role == 'head' else 'joined door'} already")
        request = with_cluster(server, ca_file) if server else with_own_server(listen or "", address or (), config)
        client.send(request.model_copy(update={"name": name}))
        start = "" if client.daemon_running() else "start the daemon, then "
    say(f"This site is a head, which doors reach at {', '.join(request.broker.servers)}.")
    say(f"Next: {start}appliance fleet invite DOOR")


@app.command()
def invite(
    door: DoorArgument,
    everyone: Annotated[bool, typer.Option("--everyone", help="Admit all, not only the groups that name it.")] = False,
    minutes: Annotated[float, typer.Option(min=0.01, max=30 * 24 * 60, help="How long the code lasts.")] = 24 * 60,
) -> None:
    """Print a code with which one site can join, or replace the board that has this name.

    Example: appliance fleet invite front --everyone
    """
    from appliance.app.fleet.commands import InviteDoor

    with site_client() as client:
        invited = client.send(InviteDoor(door=door, everyone=everyone, minutes=minutes))
    say(invited.code)
    for note in invited.notes:
        warn(note)


@app.command()
def join(
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask: erase those who clash, or become another door.")
    ] = False,
) -> None:
    """Join a head with its code, from a prompt or standard input. The people enrolled here go along.

    Example: appliance fleet join
    """
    from appliance.app.fleet.code import LONGEST_CODE, Code
    from appliance.app.fleet.commands import NOT_ERASED
    from appliance.fleet.door import join as joining

    with site_client() as client:
        client.site.require()
        typed = typer.prompt("Code", err=True) if sys.stdin.isatty() else sys.stdin.read(LONGEST_CODE)
        code = Code.parse(typed)
        outcome = joining.join(client, code, confirmed=yes)
        for person, conflict in outcome.conflicts:
            say(f"Conflict: {person.label}{', suspended here' * person.suspended}: {conflict}.")
        steps = ["erase those in conflict here"] * bool(outcome.conflicts)
        if outcome.leaves and not outcome.joined:
            other = "another head's door " * (outcome.leaves == outcome.name)
            say(f"This site is the door {outcome.leaves}, and the code is for {other}{outcome.name}.")
            steps.append(f"make this site {other}{outcome.name}, in place of any board that has that name")
        plan = " and ".join(steps)
        if not outcome.joined and sys.stdin.isatty() and typer.confirm(f"Join, and {plan}?", err=True):
            outcome = joining.join(client, code, confirmed=True)
    if not outcome.joined:
        settle = "settle the conflicts, or " * bool(outcome.conflicts)
        raise ApplianceError(f"nothing was changed: {settle}give the code again with --yes to {plan}")
    for person, number in outcome.renumbered:
        say(f"{person.name} now types {number} before their PIN, not {person.number}.")
    whom = "everyone at the head" if outcome.everyone else "the groups that name it"
    brought = f" People brought along: {outcome.brought}." * bool(outcome.brought)
    say(f"Joined as {outcome.name}, which admits {whom}.{brought}")
    if outcome.old_board == "erased":
        say(f"The board that was {outcome.name} has erased its people.")
    elif outcome.old_board:
        warn(f"The board that was {outcome.name} {NOT_ERASED}")
    if outcome.leaves:
        warn(f"Its head will miss the door {outcome.leaves} until you replace that, or remove it there.")


@app.command()
def status(as_json: JsonOption = False) -> None:
    """At a head, show each door's link and alarms, and whether it has confirmed every change.

    Example: appliance fleet status --json
    """
    from appliance.app.fleet.commands import GetPlace
    from appliance.app.fleet.orders import doors_health
    from appliance.app.fleet.roster import door_key

    with site_client() as client:
        if (place := client.send(GetPlace())).role == "door":
            _say_own_link(client, place.name, as_json)
            return
        doors, running, groups = doors_health(client), client.daemon_running(), client.site.config().groups
    if as_json:
        for door in doors:
            fields = door.model_dump(mode="json")
            say_json({"event": "door", "door": door.name, "connected": door.link == "connected"} | fields)
    elif doors:
        say_table(("Door", "Link", "People", "Changes", "Log", "State"), list(map(_row, doors)))
        for door in doors:
            for fault in door.faults:
                say(f"{door.name}: {fault}")
    else:
        say("No door has been invited yet.")
    known = {place.name, *(each.name for each in doors)}
    for name, group in groups.items():
        for unknown in (each for each in group.doors if door_key(each) not in known):
            warn(f"The group {name} names the door {unknown!r}, which has not been invited.")
    if not running:
        warn("The head's daemon is not running, so the doors decide from their own copies.")


@app.command()
def remove(door: DoorArgument) -> None:
    """Cut a door off for good. If it can still be reached, it first erases its people.

    Example: appliance fleet remove front
    """
    from appliance.app.fleet.commands import RemoveDoor

    with site_client() as client:
        done, *left = client.send(RemoveDoor(door=door)).notes
    say(done)
    for note in left:
        warn(note)


def _row(door: "DoorHealth") -> tuple[str, ...]:
    from appliance.domain.when import age_in_words

    heard, now = door.seconds_since_heard, door.status
    link = f"silent for {age_in_words(heard)}" if door.link == "silent" and heard and heard > 60 else door.link
    unconfirmed = f"{door.waiting} unconfirmed" if door.waiting else "not confirmed"
    changes = "-" if door.link == "invited" else "confirmed" if door.confirmed else unconfirmed
    log = "-" if door.unread is None else f"{door.unread} unread" if door.unread else "read"
    state = [now.door, now.lock, *(f"ALARM {each}" for each in now.alarms)] if now else []
    state += ["lockdown ordered"] * (door.lockdown and "lockdown" not in state)
    people = "-" if door.people is None else str(door.people)
    return door.name, link, people, changes, log, ", ".join(state) or "-"


def _say_own_link(client: "Client", name: str, as_json: bool) -> None:
    from appliance.app.door_orders import GetStatus

    link = client.send(GetStatus()).links.get("head") if client.daemon_running() else "the daemon is not running"
    if as_json:
        say_json({"event": "door", "door": name, "name": name, "connected": link == "ready", "link": link})
    else:
        say(f"This is the door {name}. Its link to the head: {link}.")
