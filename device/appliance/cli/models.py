"""`init` and `models`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import ModelsOption, site_client, the_site
from appliance.cli.output import download_progress, say, tracked, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.recognition.gallery import Gallery
    from appliance.recognition.manifest import Design, Matcher
    from appliance.recognition.networks import Networks

app = typer.Typer(help="Show or change the site's bundle.\n\nExample: appliance models show", no_args_is_help=True)
REBUILD = "`appliance models rebuild` mends those that it can, and names the rest."
ForceOption = Annotated[bool, typer.Option("--force", help="Go on even if some people must then enrol again.")]
YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask, even if the bundle switches something off.")]


def init(
    bundle: Annotated[
        str | None,
        typer.Option(metavar="standard|builtin|FILE", help="By default standard, or builtin if that cannot be had."),
    ] = None,
    models: ModelsOption = None,
) -> None:
    """Make a site with working defaults and a simulated lock.

    Example: APPLIANCE_HOME=~/door appliance init
    """
    from appliance.app.maintenance import CreateSite
    from appliance.app.models.choice import chosen_bundle
    from appliance.capture.attached import main_camera

    site = the_site()
    site.require_absent()
    camera = None if site.config_path.exists() else main_camera()
    with download_progress() as progress, chosen_bundle(bundle, models, progress) as choice, site_client() as client:
        client.send(CreateSite(bundle=choice.networks.bundle.path, camera=camera.main_lines if camera else ()))
    if choice.warning:
        warn(choice.warning)
    if camera:
        say(f"Found the camera {camera.name}, and wrote it into the config.")
    say(f"Made a site in {site.home} on the {choice.networks.bundle.design.name} bundle. Next: appliance enroll NAME")


@app.command()
def install(
    bundle: Annotated[str, typer.Argument(metavar="FILE", help="A bundle's file, or standard, or builtin.")],
    models: ModelsOption = None,
    force: ForceOption = False,
    yes: YesOption = False,
) -> None:
    """Check a bundle, rebuild the templates, and switch to it. A running daemon follows.

    Example: appliance models install my-door.bundle
    """
    from appliance.app.models.choice import chosen_bundle

    the_site().config()
    with download_progress() as progress, chosen_bundle(bundle, models, progress) as choice:
        if choice.warning:
            warn(choice.warning)
        _switch(choice.networks, force, yes)


@app.command()
def rollback(force: ForceOption = False, yes: YesOption = False) -> None:
    """Go back to the bundle that was in use before.

    Example: appliance models rollback
    """
    from appliance.app.models.commands import GetBundle
    from appliance.recognition.networks import Networks

    with site_client() as client:
        bundle = client.send(GetBundle(previous=True))
    _switch(Networks.load(bundle), force, yes)


@app.command()
def show(file: Annotated[Path | None, typer.Argument(help="By default, the site's bundle.")] = None) -> None:
    """Say what a bundle holds and what its scores mean.

    Example: appliance models show
    """
    from appliance.app.models.commands import GetRecognition
    from appliance.config.faces import DEFAULT_RISK
    from appliance.recognition.bundle import Bundle
    from appliance.recognition.gallery import Gallery

    if file:
        gallery = Gallery(Bundle.open(file).design, DEFAULT_RISK)
    else:
        with site_client() as client:
            gallery = client.send(GetRecognition()).gallery
    design, enrolled = gallery.design, 1 if file else len(gallery)
    say(f"{design.name}: {design.origin}")
    say(f"Licence: {design.licence}")
    say(f"Liveness: {', '.join(entry.graph for entry in design.liveness) or 'none'}")
    if design.simulated:
        say("Trained partly on a simulated spectrum.")
    for matcher in design.matchers:
        alone, claim = (_threshold(gallery, matcher, with_credential) for with_credential in (False, True))
        calibration = matcher.calibration
        say(f"{' + '.join(matcher.experts)}: face alone {alone} with {enrolled} enrolled; with a card or PIN {claim}")
        say(f"  measured to 1 in {1 / calibration.measured_to:,.0f} on {calibration.source}")
    if gallery.retired:
        warn(f"{len(gallery.retired)} stored faces are upside down or unclear, and are not matched. {REBUILD}")


@app.command()
def rebuild() -> None:
    """Make every template again from its stored crops, turning upright any that are not.

    Example: appliance models rebuild
    """
    from appliance.app.enrolment.reader import FaceReader
    from appliance.app.models.commands import ListRetired
    from appliance.app.models.install import describe_again
    from appliance.app.people.queries import ListPeople

    with site_client() as client:
        before = client.send(ListRetired())
        people = [person for person in client.send(ListPeople()) if person.spectra]
        kept = describe_again(client, FaceReader(client).networks, tracked(people, "Rebuilding templates"))
        retired = client.send(ListRetired())
    say(f"Rebuilt {len(people) - len(kept)} of {len(people)} templates from their crops.")
    for person in before:
        if person.id not in {each.id for each in retired}:
            say(f"{person.label} is matched again.")
    for person in retired:
        warn(f"{person.label} must enrol again, with --replace.")
    raise typer.Exit(1 if retired else 0)


def at_a_terminal() -> bool:
    return sys.stdin.isatty()


def _threshold(gallery: "Gallery", matcher: "Matcher", with_credential: bool) -> str:
    threshold = gallery.threshold(matcher, with_credential)
    calibrated = gallery.calibrated_threshold(matcher, with_credential)
    if threshold is None or threshold == calibrated:
        return "not offered" if threshold is None else f"from {threshold:.3f}"
    return f"from {threshold:.3f} (raised from {calibrated:.3f}, since this site's people look alike)"


def _warn_of_losses(new: "Design", yes: bool) -> None:
    """At a terminal, the user may then leave things as they are."""
    from appliance.app.models.commands import GetBundle
    from appliance.app.models.losses import losses

    try:
        with site_client() as client:
            old = client.send(GetBundle()).design
    except ApplianceError:
        return  # Installing is how a damaged bundle is mended, and any other fault is reported by the switch.
    lost = list(losses(old, new, the_site().config().recognition))
    for each in lost:
        warn(f"The {new.name} bundle switches off {each}.")
    if lost and not yes and at_a_terminal() and not typer.confirm("Switch to it all the same?", err=True):
        say(f"The site still uses the {old.name} bundle.")
        raise typer.Exit(1)


def _switch(networks: "Networks", force: bool, yes: bool) -> None:
    from appliance.app.models.install import install

    _warn_of_losses(networks.bundle.design, yes)
    with site_client() as client:
        lost = install(client, networks, force, lambda people: tracked(people, "Rebuilding templates"))
    say(f"The site now uses the {networks.bundle.design.name} bundle.")
    design = networks.bundle.design
    if not (design.liveness and any(matcher.face_alone for matcher in design.matchers)):
        warn("On this bundle a face counts only with a card or PIN. `appliance models rollback` goes back.")
    for person in lost:
        warn(f"{person.name} must enrol again.")
    raise typer.Exit(1 if lost else 0)
