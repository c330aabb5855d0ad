"""`cameras`, `calibrate` and `record`."""

import sys
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import (
    AtDoorOption,
    CameraOption,
    ConsentOption,
    asked_consent,
    site_client,
    site_networks,
    the_site,
)
from appliance.cli.output import Guide, JsonOption, say, say_json, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.arrays import Pixels


def cameras(
    snapshot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save what the door's cameras see, with the face boxed.")
    ] = None,
    camera: CameraOption = None,
    door: AtDoorOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the attached cameras with their config lines, or take a snapshot.

    Example: appliance cameras --snapshot door.png
    """
    from appliance.capture.attached import attached

    if door and (camera or not snapshot):
        raise ApplianceError("--door goes with --snapshot FILE, and not with --camera")
    if snapshot:
        _snapshot(snapshot, camera, door, as_json)
        return
    if camera:
        raise ApplianceError("--camera goes with --snapshot FILE")
    found = list(attached())
    for each in found:
        if as_json:
            say_json({"event": "camera", "name": each.name, "spectrum": each.spectrum, "config": each.settings})
        else:
            for line in (f"# {each.name}: probably {each.spectrum}", *each.lines, ""):
                say(line)
    if not found:
        warn("No free camera was found; a running daemon holds its own.")
        warn('For a network camera, put source = "rtsp://HOST/PATH" or "http://HOST/PATH" under [camera].')


def calibrate(
    recording: Annotated[
        Path | None, typer.Argument(help="A folder with a recording of each spectrum. With none, the rig is used.")
    ] = None,
    marker_mm: Annotated[float, typer.Option(min=5, max=500, help="The side of one marker on the board.")] = 50,
    overlay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default overlay.png in the site's folder.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Line up the NIR and thermal cameras with the main one, by a board of markers or by your own face.

    Example: appliance calibrate --marker-mm 40
    """
    from appliance.app.camera import door_frames
    from appliance.capture.registration import FILE_NAME, Registration
    from appliance.files import write_whole
    from appliance.tools.calibration import Calibrator
    from appliance.tools.snapshot import side_by_side

    site = the_site()
    overlay = _picture_path(overlay or site.home / "overlay.png")
    calibrator, before = Calibrator(site_networks().finder, marker_mm), Registration.load(site.home)
    with (
        site_client() as client,
        closing(door_frames(client, str(recording) if recording else None, paced=False)) as frames,
    ):
        calibrator.watch(frames, Guide())
    fits = calibrator.fits()
    _save_picture(overlay, side_by_side([fit.overlay for fit in fits]))
    registration = Registration(weights=before.weights | {fit.spectrum: fit.weights.tolist() for fit in fits})
    write_whole(site.home / FILE_NAME, registration.model_dump_json().encode())
    for fit in fits:
        if as_json:
            say_json(
                {"event": "calibrated", "spectrum": fit.spectrum, "pairs": fit.pairs, "error": round(fit.error, 2)}
            )
        else:
            say(
                f"{fit.spectrum}: a mean error of {fit.error:.1f} of its pixels, leaving out each of {fit.pairs} pairs."
            )
    warn(f"Check the overlay in {overlay}. A running daemon uses the calibration once it is restarted.")


def record(
    name: Annotated[str, typer.Argument(help="The person's name or number in the data set.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The data set's folder.")],
    consent: ConsentOption = None,
    glasses: Annotated[bool, typer.Option("--glasses", help="Go through the lights again, with glasses.")] = False,
    shots: Annotated[int, typer.Option(min=1, max=100, help="For each light.")] = 6,
    camera: CameraOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a person to a paired data set for `appliance train`, with prompts for light and glasses.

    Example: appliance record Ada --out our-faces --consent "signed form" --glasses
    """
    from appliance.app.camera import door_frames
    from appliance.capture.registration import Registration
    from appliance.domain.person import clean_name
    from appliance.tools.recorder import LIGHTS, Recorder

    site, guide = the_site(), Guide()
    name, consent = clean_name(name), asked_consent(consent)
    recorder = Recorder(site_networks().finder, Registration.load(site.home), out, name)
    with site_client() as client, closing(door_frames(client, camera, paced=False)) as frames:
        for worn, light in product((False, True) if glasses else (False,), LIGHTS):
            guide(f"glasses {'on' if worn else 'off'}, and light the face {LIGHTS[light]}")
            if sys.stdin.isatty():
                typer.prompt("Press Enter when ready", default="", show_default=False, err=True)
            recorder.take(frames, light, worn, shots, guide)
    folder = recorder.save(consent)
    if as_json:
        say_json({"event": "recorded", "person": name, "shots": recorder.moments, "folder": str(folder)})
    else:
        say(f"Recorded {recorder.moments} shots of {name} in {folder}. They are not encrypted.")


def _snapshot(path: Path, camera: str | None, door: str | None, as_json: bool) -> None:
    from appliance.app.camera import door_frames, door_registration
    from appliance.recognition.pipeline import FacePipeline
    from appliance.tools.snapshot import snapshot

    site, path = the_site(), _picture_path(path)
    with site_client() as client, closing(door_frames(client, camera, paced=False, door=door)) as frames:
        pipeline = FacePipeline(
            site_networks(), site.config().recognition.min_face_width, door_registration(client, door)
        )
        frame, picture = snapshot(frames, pipeline)
    _save_picture(path, picture)
    flaw, silent = pipeline.last.flaw, [spectrum for spectrum, other in frame.others.items() if other is None]
    if as_json:
        say_json({"event": "snapshot", "file": str(path), "flaw": flaw, "silent": silent})
    else:
        notes = [flaw or "the face is usable", *(f"the {spectrum} camera gives no picture" for spectrum in silent)]
        say(f"Saved {path}: {'; '.join(notes)}.")


def _picture_path(path: Path) -> Path:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ApplianceError(f"{path}: expected a name that ends in .png or .jpg")
    if path.is_dir() or not path.parent.is_dir():
        raise ApplianceError(f"{path}: expected a file in a folder that exists")
    return path


def _save_picture(path: Path, picture: "Pixels") -> None:
    import cv2

    from appliance.files import write_whole

    write_whole(path, cv2.imencode(path.suffix, picture)[1].tobytes())
