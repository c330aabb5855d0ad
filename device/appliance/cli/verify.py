"""`verify` and `bench`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import SpectrumName, SpectrumOption, the_site
from appliance.cli.output import JsonOption, describe, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError


def verify(
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos or folders of frames: one attempt each.")],
    claim: Annotated[str | None, typer.Option(metavar="NAME", help="As if this person's card were given.")] = None,
    spectrum: SpectrumOption = SpectrumName.visible,
    as_json: JsonOption = False,
) -> None:
    """Say what the door would decide. Nothing is unlocked, logged or counted.

    Example: appliance verify visitor.mp4 --claim Ada
    """
    from appliance.app.dry_run import DryRun
    from appliance.app.events import decision_event
    from appliance.app.state import SiteState
    from appliance.capture.sources import open_recording

    status = 0
    with closing(SiteState(the_site())) as registry:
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


def bench(
    photo: Annotated[Path | None, typer.Argument(help="A frame from the door with a face. By default, noise.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Time each stage of recognition on this machine, with the site's bundle and people.

    Example: appliance bench door.png
    """
    from appliance.app.state import SiteState
    from appliance.capture.photos import read_photo
    from appliance.recognition.networks import Networks
    from appliance.tools.bench import time_stages

    with closing(SiteState(the_site())) as registry:
        networks, width = Networks.load(registry.bundle), registry.config.recognition.min_face_width
        stages = list(time_stages(networks, registry.gallery, width, read_photo(photo) if photo else None))
    if as_json:
        for stage, milliseconds in stages:
            say_json({"event": "stage", "stage": stage, "ms": round(milliseconds, 3)})
    else:
        say(networks.bundle.design.origin)
        whole = ("a frame with a new face", sum(milliseconds for _, milliseconds in stages))
        say_table(("Stage", "ms"), [(stage, f"{milliseconds:6.2f}") for stage, milliseconds in (*stages, whole)])
