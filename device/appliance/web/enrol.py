"""Enrolling, from the door's camera or from photos. The networks are loaded for each enrolment, and no sooner."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from flask import Blueprint, Response, render_template, request, url_for

from appliance.app.people.changes import Biometric, Enrol
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.domain.person import clean_name
from appliance.web.context import context, go_to, perform, site
from appliance.web.people import PERSON, numbered, typed_credentials
from appliance.web.uploads import saved_photos, upload_folder

if TYPE_CHECKING:
    from appliance.recognition.networks import Networks

MOST_PHOTOS = 60

pages = Blueprint("enrol", __name__)


@pages.get("/enrol")
@pages.get(f"{PERSON}/enrol")
def form(number: int | None = None) -> str:
    return render_template("enrol.html", person=number and numbered(number))


@pages.post("/enrol")
def enrol() -> Response:
    name, consent, source = clean_name(request.form["name"]), typed_consent(), request.form["source"]
    factors = "credential" if source == "none" else request.form.get("factors")
    credentials = typed_credentials(request.form.get("card", "").strip() or None, factors)
    with site().store() as store:
        if source == "none" and (known := store.people.by_name(name)):
            raise ApplianceError(f"{known.name!r} is enrolled already; change them on their own page")
    face, notices = (None, []) if source == "none" else _face(from_photos=source == "photos")
    replace = "replace" in request.form
    person = perform(Enrol(name=name, consent=consent, credentials=credentials, face=face, replace=replace))
    done = f"Enrolled {person.name} as user {person.number}."
    return go_to(url_for("people.person", number=person.number), done, *notices)


def typed_consent() -> str:
    if not request.form.get("consent", "").strip():
        raise ApplianceError("consent: say how and when they agreed")
    return request.form["consent"]


@contextmanager
def one_at_a_time() -> Iterator[None]:
    shared = context()
    if not shared.enrolling.acquire(blocking=False):
        raise ApplianceError("another enrolment or import is under way; try again when it ends")
    try:
        yield
    finally:
        shared.guidance = None
        shared.enrolling.release()


def site_networks() -> "Networks":
    from appliance.app.enrolment import session as enrolment

    return enrolment.site_networks(site())


def sit(networks: "Networks", spectrum: Spectrum, photos: list[Path]) -> tuple[Biometric, dict[str, str]]:
    """With no photos, at the camera. Gives the face, and why any photo was passed over."""
    from appliance.app.enrolment.session import EnrolmentSession
    from appliance.capture.registration import Registration
    from appliance.daemon.camera import door_frames

    session = EnrolmentSession(networks, spectrum, Registration.load(site().home))
    for photo in photos:
        session.add_path(photo)
    if not photos:
        with closing(door_frames(site(), None)) as frames:
            session.add_camera(frames, lambda hint: setattr(context(), "guidance", hint))
    return session.finish(), session.passed_over


def _face(from_photos: bool) -> tuple[Biometric, list[str]]:
    """With what the user should know of it."""
    with one_at_a_time(), upload_folder() as folder:
        photos = saved_photos(folder) if from_photos else []
        if from_photos and not 0 < len(photos) <= MOST_PHOTOS:
            raise ApplianceError(f"choose 1 to {MOST_PHOTOS} photos, not {len(photos)}")
        networks = site_networks()
        face, passed_over = sit(networks, "nir" if "nir" in request.form else "visible", photos)
    notices = [f"Skipped {Path(origin).name}: {cause}." for origin, cause in passed_over.items()]
    return face, notices + ["On this bundle a face counts only with a card or PIN."] * (not networks.liveness)
