"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import ModelsOption
from appliance.cli.output import Guide, download_progress, say, warn


def demo(
    camera: Annotated[str | None, typer.Option(metavar="SOURCE", help="Be the owner yourself, at this camera.")] = None,
    picture: Annotated[Path, typer.Option(help="Where to save the picture of the attempts.")] = Path("demo.png"),
    models: ModelsOption = None,
) -> None:
    """Show the door at work on a throwaway site.

    Example: appliance demo --camera 0
    """
    from appliance.app.models.choice import chosen_bundle
    from appliance.demo.methods import method_panels
    from appliance.demo.picture import save_picture
    from appliance.demo.samples import sample_faces
    from appliance.demo.script import OWNER, perform

    samples = sample_faces()
    with download_progress() as progress, chosen_bundle(None, models, progress) as choice:
        if choice.warning:
            warn(choice.warning)
        say(f"Using the {choice.networks.bundle.design.name} bundle, on a throwaway site with a simulated lock.")
        scenes = perform(choice.networks, samples, camera, say, Guide())
    save_picture(scenes, method_panels(samples[OWNER][0], choice.networks.finder), picture)
    say(f"Saved a picture of the attempts as {picture}, with synthesised NIR and thermal fusion below them.")
    raise typer.Exit(0 if all(scene.as_expected for scene in scenes) else 1)
