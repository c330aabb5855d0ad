"""`verify` and `bench`."""

from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.cures import with_cure
from appliance.cli.options import SpectrumName, SpectrumOption, site_client
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError


def verify(
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos or folders of frames: one attempt each.")],
    claim: Annotated[str | None, typer.Option(metavar="PERSON", help="As if this person's card were given.")] = None,
    spectrum: SpectrumOption = SpectrumName.visible,
    as_json: JsonOption = False,
) -> None:
    """Say what the door would decide. Nothing is unlocked, logged or counted.

    Example: appliance verify visitor.mp4 --claim Ada
    """
    from appliance.app.decision_event import decision_event
    from appliance.app.models.commands import GetRecognition
    from appliance.app.people.queries import FindPerson
    from appliance.domain import wording
    from appliance.tools.dry_run import DryRun

    status = 0
    with site_client() as client:
        site = client.send(GetRecognition())
        claimed = None if claim is None else client.send(FindPerson(reference=claim))
        dry_run = DryRun(site)
        for path in paths:
            try:
                decision, foreign = dry_run.verify_file(path, spectrum.value, claimed)
            except ApplianceError as error:
                warn(f"error: {with_cure(error)}")
                status = 2
                continue
            if foreign:
                warn(f"{path} is upright as it is, so it was not turned as the door's own pictures are.")
            status = max(status, not decision.granted)
            event = decision_event(decision, str(path)).model_copy(update={"actor": None})
            say_json(wording.as_json(event)) if as_json else say(f"{path}: {wording.sentence(event)}")
    raise typer.Exit(int(status))


def bench(
    photo: Annotated[Path | None, typer.Argument(help="A frame from the door with a face. By default, noise.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Time each stage of recognition on this machine, with the site's bundle and people.

    Example: appliance bench door.png
    """
    from appliance.app.models.commands import GetRecognition
    from appliance.capture.photos import read_photo
    from appliance.recognition.networks import Networks
    from appliance.tools.bench import time_stages

    with site_client() as client:
        site = client.send(GetRecognition())
        networks, width = Networks.load(site.bundle), site.config.recognition.min_face_width
        stages = list(time_stages(networks, site.gallery, width, read_photo(photo) if photo else None))
    if as_json:
        for stage, milliseconds in stages:
            say_json({"event": "stage", "stage": stage, "ms": round(milliseconds, 3)})
    else:
        say(networks.bundle.design.origin)
        whole = ("a frame with a new face", sum(milliseconds for _, milliseconds in stages))
        say_table(("Stage", "ms"), [(stage, f"{milliseconds:6.2f}") for stage, milliseconds in (*stages, whole)])
