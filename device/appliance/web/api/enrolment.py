"""Enrolling: by card alone, from photos, or at the door's camera."""

from io import BytesIO
from typing import Literal, Self

from pydantic import Field

from appliance.app.enrolment.check import CheckEnrolment
from appliance.app.enrolment.command import Enrol
from appliance.app.enrolment.sitting import SittingView, Stage
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Factors
from appliance.web.api.files import File
from appliance.web.api.people import Cards, Groups, PersonPath, SavedPerson, WhenText, pin_hash
from appliance.web.api.routing import MOST_UPLOAD_BYTES, Body, operation
from appliance.web.context import client, context
from appliance.web.photos import MOST_PHOTOS, read_face


class Terms(Body):
    """Whom to enrol, and on what terms."""

    name: str | None = Field(default=None, description="Needed unless `person` is given.")
    person: str | None = Field(default=None, description="Someone who is enrolled already, to give them more shots.")
    consent: str = Field(description="How and when they agreed.")
    staff_id: str | None = None
    factors: Factors | None = Field(default=None, description="By default `face`. Without a face, say `credential`.")
    cards: Cards = Field(default=[])
    pin: str | None = None
    groups: Groups | None = None
    valid_from: WhenText | None = None
    valid_until: WhenText | None = None
    replace: bool = Field(default=False, description="Discard a known person's shots.")
    spectrum: Literal["visible", "nir"] = "visible"

    def command(self) -> Enrol:
        known = None if self.person is None else PersonPath(id=self.person).person()
        if not (known or self.name):
            raise ApplianceError("give a name, or a person who is enrolled", field="name")
        given = {key: value for key, value in self if key in Enrol.model_fields}
        who = {"name": known.name, "person": known.id} if known else {}
        return Enrol(**given | who, pin_hash=pin_hash(self.pin))


class Enrolment(Terms):
    """Whom to enrol, with photos of them alone."""

    photos: list[File] = Field(default=[], max_length=MOST_PHOTOS)


class SittingRequest(Terms):
    """Whom to enrol at a camera."""

    door: str | None = Field(default=None, description="At a head, the door whose camera is meant.")


class SittingPath(Checked):
    """Names a sitting."""

    id: str


class Sitting(Checked):
    """How an enrolment at the camera stands."""

    id: str
    stage: Stage
    message: str = Field(description="What the person at the camera should do, or why it has failed.")
    pictures: list[File] = Field(description="When it is ready: each shot, as JPEG.")

    @classmethod
    def of(cls, view: SittingView) -> Self:
        return cls(**dict(view))


@operation("POST", "/people", Permission.ENROL, status=201, most_bytes=MOST_UPLOAD_BYTES)
def enrol(body: Enrolment) -> SavedPerson:
    """Enrol a person from photos, or with a card or PIN alone."""
    command = body.command()
    client().send(CheckEnrolment(terms=command))
    if not body.photos:
        return SavedPerson.after(client().send(command))
    photos = [(f"photo {number}", BytesIO(content)) for number, content in enumerate(body.photos, 1)]
    face, skipped = read_face(photos, body.spectrum)
    return SavedPerson.after(client().send(command.model_copy(update={"face": face})), *skipped)


@operation("POST", "/sittings", Permission.ENROL, status=201)
def start_sitting(body: SittingRequest) -> Sitting:
    """Begin an enrolment at the door's camera. Ask after it every second, or it ends."""
    return Sitting.of(context().sittings.start(client(), body.command(), body.spectrum, body.door))


@operation("GET", "/sittings/<id>", Permission.ENROL)
def watch_sitting(path: SittingPath) -> Sitting:
    """How a sitting stands, and when it is ready, its shots."""
    return Sitting.of(context().sittings.watch(client(), path.id))


@operation("POST", "/sittings/<id>/approval", Permission.ENROL, status=201)
def approve_sitting(path: SittingPath) -> SavedPerson:
    """Store the face. Until then it opens nothing."""
    return SavedPerson.after(context().sittings.approve(client(), path.id))


@operation("DELETE", "/sittings/<id>", Permission.ENROL)
def cancel_sitting(path: SittingPath) -> None:
    """End a sitting, and forget its shots."""
    context().sittings.watch(client(), path.id)
    context().sittings.cancel(client(), path.id)
