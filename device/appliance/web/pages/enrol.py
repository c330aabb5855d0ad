"""Enrolling, from the door's camera or from photos. The networks are loaded for each enrolment, and no sooner."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from flask import Blueprint, Response, render_template, request, url_for

from appliance.app.enrolment.command import Enrol
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError, Conflict
from appliance.domain.kinds import Spectrum
from appliance.domain.person import clean_consent, clean_name
from appliance.domain.shot import NewFace
from appliance.web.context import client, context, go_to, needs
from appliance.web.pages.people import PERSON, numbered, typed_cards, typed_factors, typed_pin_hash
from appliance.web.pages.uploads import saved_photos, upload_folder

if TYPE_CHECKING:
    from appliance.app.enrolment.reader import FaceReader

MOST_PHOTOS = 60

pages = Blueprint("enrol", __name__)


@pages.get("/enrol")
@pages.get(f"{PERSON}/enrol")
@needs(Permission.ENROL)
def form(number: int | None = None) -> str:
    return render_template("enrol.html", person=number and numbered(number), groups=client().site.config().groups)


@pages.post("/enrol")
@pages.post(f"{PERSON}/enrol")
@needs(Permission.ENROL)
def enrol(number: int | None = None) -> Response:
    """Shots for a known person go to their id, so a page left open cannot bring back someone who was removed."""
    form, known = request.form, numbered(number) if number is not None else None
    source = form["source"]
    command = Enrol(
        name=known.name if known else clean_name(form["name"]),
        person=known.id if known else None,
        consent=clean_consent(form.get("consent", "")),
        staff_id=form.get("staff_id", "").strip() or None,
        factors="credential" if source == "none" else typed_factors(form.get("factors")),
        cards=typed_cards(),
        pin_hash=typed_pin_hash(),
        groups=tuple(form.getlist("groups")) or None,
        valid_from=form.get("valid_from", "").strip() or None,
        valid_until=form.get("valid_until", "").strip() or None,
        replace=known is not None and "replace" in form,
    )
    command.check_terms(client().site.config())
    face, notices = (None, []) if source == "none" else _face(from_photos=source == "photos")
    saved = client().send(command.model_copy(update={"face": face}))
    done = f"Enrolled {saved.person.name} as user {saved.person.number}."
    return go_to(url_for("people.person", number=saved.person.number), done, *saved.notes, *notices)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    shared = context()
    if not shared.enrolling.acquire(blocking=False):
        raise Conflict("another enrolment or import is under way; try again when it ends")
    try:
        yield
    finally:
        shared.guidance = None
        shared.enrolling.release()


def face_reader(spectrum: Spectrum = "visible") -> "FaceReader":
    from appliance.app.enrolment.reader import FaceReader

    return FaceReader(client(), spectrum)


def _face(from_photos: bool) -> tuple[NewFace, list[str]]:
    """With what the user should know of it."""
    with one_at_a_time(), upload_folder() as folder:
        photos = saved_photos(folder) if from_photos else []
        if from_photos and not 0 < len(photos) <= MOST_PHOTOS:
            raise ApplianceError(f"choose 1 to {MOST_PHOTOS} photos, not {len(photos)}")
        reader = face_reader("nir" if "nir" in request.form else "visible")
        reading = (
            reader.from_paths(photos)
            if photos
            else reader.from_camera(lambda hint: setattr(context(), "guidance", hint))
        )
    notices = [f"Skipped {Path(origin).name}: {cause}." for origin, cause in reading.passed_over.items()]
    return reading.face, notices + ["On this bundle a face counts only with a card or PIN."] * (
        not reader.networks.liveness
    )
