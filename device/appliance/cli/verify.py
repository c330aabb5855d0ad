"""`verify`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import SpectrumName, SpectrumOption, the_site
from appliance.cli.output import JsonOption, describe, say, say_json, warn
from appliance.errors import ApplianceError


def verify(
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos or folders of frames: one attempt each.")],
    claim: Annotated[str | None, typer.Option(metavar="NAME", help="As if this person's card were given.")] = None,
    spectrum: SpectrumOption = SpectrumName.visible,
    as_json: JsonOption = False,
) -> None:
    """Say what the door would decide. Nothing is unlocked, logged or counted.

    Example: appliance verify visitor.mp4 --claim Ada
    """
    from appliance.capture.sources import open_recording
    from appliance.service.dry_run import DryRun
    from appliance.service.events import decision_event
    from appliance.service.registry import Registry

    status = 0
    with closing(Registry(the_site())) as registry:
        claimed = None if claim is None else registry.store.people.named(claim)
        dry_run = DryRun(registry)
        for path in paths:
            try:
                decision = dry_run.verify(open_recording(path, spectrum.value, registry.config.camera), claimed)
            except ApplianceError as error:
                warn(f"error: {error}")
                status = 2
                continue
            status = max(status, not decision.granted)
            fields = decision_event(decision, str(path)).as_json()
            say_json(fields) if as_json else say(f"{path}: {describe(fields)}")
    raise typer.Exit(int(status))
