"""Enrolling, from the door's camera or from photos. The networks are loaded for each enrolment, and no sooner."""

from base64 import b64encode

from flask import Blueprint, Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from appliance.app.door_orders import GetStatus
from appliance.app.enrolment.check import CheckEnrolment
from appliance.app.enrolment.command import Enrol
from appliance.app.fleet.orders import status_of, unknown_cards_at
from appliance.app.models.commands import GetBundle
from appliance.app.people.commands import Saved
from appliance.domain.actor import Permission
from appliance.domain.camera_names import NO_CAMERA
from appliance.domain.kinds import Spectrum
from appliance.domain.person import clean_consent, clean_name
from appliance.web.context import client, context, go_to, needs
from appliance.web.doors import chosen_door
from appliance.web.pages.fields import typed, typed_cards, typed_factors, typed_pin_hash
from appliance.web.pages.people import PERSON, numbered
from appliance.web.photos import MOST_PHOTOS, form_photos, read_face

pages = Blueprint("enrol", __name__)


@pages.get("/enrol")
@pages.get(f"{PERSON}/enrol")
@needs(Permission.ENROL)
def form(number: int | None = None) -> str:
    """`tried` names an unknown card by its time, which keeps its number out of the browser's history."""
    tried, door = request.args.get("tried", type=float), chosen_door()
    cards = [card.number for card in unknown_cards_at(client(), door) if card.time == tried] if tried else []
    return render_template(
        "enrol.html",
        person=number and numbered(number),
        groups=client().site.config().groups,
        card=next(iter(cards), ""),
        has_camera=(status_of(client(), door) if door else client().send(GetStatus())).vision != NO_CAMERA,
        most_photos=MOST_PHOTOS,
    )


@pages.post("/enrol")
@pages.post(f"{PERSON}/enrol")
@needs(Permission.ENROL)
def enrol(number: int | None = None) -> ResponseReturnValue:
    source, terms = request.form["source"], _terms(number)
    spectrum: Spectrum = "nir" if "nir" in request.form else "visible"
    if sitting_id := typed("approve"):
        return _enrolled(context().sittings.approve(client(), sitting_id, terms))
    if source == "camera":
        return render_template(
            "sitting.html", sitting=context().sittings.start(client(), terms, spectrum, chosen_door())
        )
    client().send(CheckEnrolment(terms=terms))
    if source == "none":
        return _enrolled(client().send(terms))
    face, skipped = read_face(form_photos(), spectrum)
    return _enrolled(client().send(terms.model_copy(update={"face": face})), *skipped)


@pages.get("/sittings/<sitting_id>")
@needs(Permission.ENROL)
def watch(sitting_id: str) -> str:
    return render_template("sitting.html", sitting=context().sittings.watch(client(), sitting_id))


@pages.post("/sittings/<sitting_id>/cancel")
@needs(Permission.ENROL)
def cancel(sitting_id: str) -> str:
    context().sittings.cancel(client(), sitting_id)
    return render_template("sitting.html", sitting=None)


@pages.app_template_filter()
def jpeg_url(picture: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(picture).decode()}"


def _terms(number: int | None) -> Enrol:
    """Shots for a known person go to their id, so a page left open cannot bring back someone who was removed."""
    form, known = request.form, numbered(number) if number is not None else None
    return Enrol(
        name=known.name if known else clean_name(form["name"]),
        person=known.id if known else None,
        consent=clean_consent(form.get("consent", "")),
        staff_id=typed("staff_id"),
        factors="credential" if form["source"] == "none" else typed_factors(form.get("factors")),
        cards=typed_cards(),
        pin_hash=typed_pin_hash(),
        groups=tuple(form.getlist("groups")) or None,
        valid_from=typed("valid_from"),
        valid_until=typed("valid_until"),
        replace=known is not None and "replace" in form,
    )


def _enrolled(saved: Saved, *more: str) -> Response:
    person, notes = saved.person, [*saved.notes, *more]
    if person.spectra and not person.has_credential and not client().send(GetBundle()).design.liveness:
        notes.append("On this bundle a face counts only with a card or PIN.")
    done = f"Enrolled {person.name} as user {person.number}."
    return go_to(url_for("people.person", number=person.number), done, *notes)
