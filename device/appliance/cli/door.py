"""`verify`, `run` and `present`."""

import signal
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import SpectrumName, SpectrumOption, read_pin, the_site
from appliance.cli.output import JsonOption, describe, say, say_json, warn
from appliance.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.service.events import Event


def verify(
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos or folders of frames: one attempt each.")],
    claim: Annotated[str | None, typer.Option(metavar="NAME", help="As if this person's card were given.")] = None,
    spectrum: SpectrumOption = SpectrumName.visible,
    as_json: JsonOption = False,
) -> None:
    """Say what the door would decide. Nothing is unlocked, logged or counted.

    Example: appliance verify visitor.mp4 --claim Ada
    """
    from appliance.capture.recording import Recording
    from appliance.service.dry_run import DryRun
    from appliance.service.events import decision_event
    from appliance.service.registry import Registry

    status = 0
    with closing(Registry(the_site())) as registry:
        claimed = None if claim is None else registry.store.people.named(claim)
        dry_run = DryRun(registry)
        for path in paths:
            try:
                decision = dry_run.verify(Recording(path, spectrum.value), claimed)
            except ApplianceError as error:
                warn(f"error: {error}")
                status = 2
                continue
            status = max(status, not decision.granted)
            fields = decision_event(decision, str(path)).as_json()
            say_json(fields) if as_json else say(f"{path}: {describe(fields)}")
    raise typer.Exit(int(status))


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
