"""Running the door, and giving it orders."""

import signal
import sys
import time
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import AtDoorOption, read_pin, say_confirmation, site_client, the_site
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.domain.event import Event


class Switch(StrEnum):
    """The argument of `lockdown`."""

    on = "on"
    off = "off"


def run(
    camera: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="A camera, a recording to play, or none. By default the config's."),
    ] = None,
    no_names: Annotated[
        bool, typer.Option("--no-names", help="Name nobody, for output that is kept after people are removed.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the door, and print a line for each event.

    Example: appliance run --camera 0
    """
    from appliance.app.log.zone import site_zone
    from appliance.daemon.daemon import Daemon
    from appliance.domain import wording
    from appliance.domain.actor import DOOR
    from appliance.domain.event import EventKind

    zone = site_zone(the_site())

    def show(event: "Event") -> None:
        nonlocal zone
        if event.kind == EventKind.CONFIG:
            zone = site_zone(the_site())
        if no_names:
            event = event.model_copy(update={"person": None, "claimed": None})
        with suppress(OSError):  # The door goes on when nobody reads its output.
            if as_json:
                say_json(wording.as_json(event, zone))
            else:
                where = f" [{event.door}]" * (event.door != DOOR)
                say(f"{zone.stamp(event.time, '%H:%M:%S')}{where} {wording.sentence(event)}")

    sys.setswitchinterval(0.0005)  # A card waits this long at each query, while another thread is busy with an import.
    with Daemon(the_site(), camera, [show]) as daemon:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: daemon.stop())
        signal.signal(signal.SIGHUP, lambda *_: daemon.reload_soon())
        daemon.run()


def present(
    card: Annotated[str | None, typer.Option(metavar="N", help="Swipe this card.")] = None,
    user: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=10**9, help="Type this user number, then a PIN.")
    ] = None,
) -> None:
    """Give a card or a PIN to the running daemon's simulated reader.

    Example: appliance present --card 4711
    """
    from appliance.app.door_orders import Swipe, TypePin

    with site_client() as client:
        if card is not None and user is None:
            client.send(Swipe(card=card))
        elif user is not None and card is None:
            client.send(TypePin(user=user, pin=read_pin(new=False)[:64]))
        else:
            raise ApplianceError("give either --card or --user")
    say("Given to the reader. The daemon's output and `appliance log` show the decision.")


def cards(door: AtDoorOption = None, as_json: JsonOption = False) -> None:
    """List the unknown cards that were tried in the last day, and whose each may be. The log holds no card's number.

    Example: appliance cards
    """
    from appliance.app.fleet.orders import unknown_cards_at
    from appliance.app.log.zone import site_zone

    with site_client() as client:
        tried, zone = unknown_cards_at(client, door), site_zone(client.site)
    if as_json:
        for card in tried:
            say_json({"event": "unknown_card"} | card.model_dump())
    elif not tried:
        say("No unknown card has been tried in the last day, since the daemon started.")
    else:
        rows = [
            (
                zone.stamp(card.time, "%H:%M:%S"),
                str(card.tries),
                card.number,
                *(*card.spellings, "-")[:2],
                f"user {card.user}'s, {card.cause}" if card.cause else "",
            )
            for card in tried
        ]
        say_table(("Last", "Tries", "Card", "Hex", "Facility:number", "May be"), rows)


def status(door: AtDoorOption = None, as_json: JsonOption = False) -> None:
    """Show the state of the running door.

    Example: appliance status --json
    """
    from appliance.app.door_orders import GetStatus
    from appliance.app.fleet.orders import other_door, status_of

    with site_client() as client:
        door = other_door(client, door)
        now = status_of(client, door) if door else client.send(GetStatus())
    if as_json:
        say_json({"event": "status"} | now.model_dump(mode="json"))
        return
    rows = {
        "lock": now.lock + (f" by {now.cause}" if now.cause else "") + " (simulated)" * now.simulated,
        "contact": now.contact or "not wired",
        "alarms": ", ".join(now.alarms) or "none",
        **{str(alarm): fault for alarm, fault in now.faults.items()},
        "vision": now.vision,
        **({f"{name} camera": state for name, state in now.sensors.items()} if len(now.sensors) > 1 else {}),
        **now.links,
        "clock": f"trusted, {now.local_time:%a %Y-%m-%d %H:%M %z}" if now.local_time else "not trusted",
        "backup": str(now.backup),
        "config": f"restart to apply {', '.join(now.restart_for)}" if now.restart_for else "",
    }
    say_table(("door", now.door), [row for row in rows.items() if row[1]])


def unlock(door: AtDoorOption = None) -> None:
    """Release the lock for the usual time. The log says who asked.

    Example: appliance unlock
    """
    from appliance.app.fleet.orders import unlock_at

    with site_client() as client:
        unlock_at(client, door)
    say("Released.")


def lockdown(switch: Annotated[Switch, typer.Argument(case_sensitive=False)], door: AtDoorOption = None) -> None:
    """Let nobody in until further notice, restarts included. The way out stays free.

    At a head it concerns all doors, unless one is named.

    Example: appliance lockdown on
    """
    from appliance.app.door_orders import Lockdown
    from appliance.app.fleet.commands import LockDownDoor
    from appliance.app.fleet.orders import own_lockdowns

    on = switch == Switch.on
    with site_client() as client:
        client.send(Lockdown(on=on) if door is None else LockDownDoor(door=door, on=on))
        say(f"Lockdown is {switch}{f' at {door}' if door else ''}.")
        say_confirmation(client)
        if not on and (still := own_lockdowns(client)):
            warn(f"Still in a lockdown of their own, which --door ends: {', '.join(still)}.")


def trust_clock() -> None:
    """Take the clock as right, after it ran ahead and left later entries in the log.

    Example: appliance trust-clock
    """
    from appliance.app.door_orders import TrustClock
    from appliance.app.log.zone import site_zone

    with site_client() as client:
        client.send(TrustClock())
    say(f"The clock is taken as right: {site_zone(client.site).stamp(time.time(), '%a %Y-%m-%d %H:%M')}.")


def reload(
    accept: Annotated[bool, typer.Option("--accept", help="What the config now leaves out is meant to go.")] = False,
) -> None:
    """Make the running daemon read its config again. After an error the old one stays in force.

    Example: appliance reload
    """
    from appliance.app.door_orders import Reload
    from appliance.app.maintenance import AcceptConfig

    with site_client(warn_of_config=False) as client:
        if accept:
            client.send(AcceptConfig())
            if not client.daemon_running():
                say("Accepted. The daemon will start on this config.")
                return
        waiting = client.send(Reload())
        say("Reloaded.")
        say_confirmation(client)
    if waiting:
        warn(f"Restart the daemon to apply {', '.join(waiting)}.")


def relock() -> None:
    """Drive the relay to locked after the daemon has died. The service runs this at every stop.

    Example: appliance relock
    """
    from appliance.daemon import relay

    say("Locked." if relay.relock(the_site()) else "No relay has been driven on this site.")
