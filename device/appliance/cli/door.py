"""`run` and `present`."""

import signal
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import read_pin, the_site
from appliance.cli.output import JsonOption, describe, say, say_json
from appliance.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.service.events import Event


def run(
    camera: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="A camera, or a recording to play. By default the config's."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the door, and print a line for each event.

    Example: appliance run --camera 0
    """
    from appliance.service.daemon import Daemon

    def show(event: "Event") -> None:
        fields = event.as_json()
        with suppress(OSError):  # The door goes on when nobody reads its output.
            say_json(fields) if as_json else say(f"{datetime.fromtimestamp(event.time):%H:%M:%S} {describe(fields)}")

    with Daemon(the_site(), camera, [show]) as daemon:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: daemon.stop())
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
    from appliance.service.control import daemon_of
    from appliance.service.orders import Swipe, TypePin

    with daemon_of(the_site()) as daemon:
        if card is not None and user is None:
            daemon.perform(Swipe(card=card))
        elif user is not None and card is None:
            daemon.perform(TypePin(user=user, pin=read_pin(confirm=False)[:64]))
        else:
            raise ApplianceError("give either --card or --user")
    say("Given to the reader. The daemon's output and `appliance log` show the decision.")


COMMANDS = (run, present)
