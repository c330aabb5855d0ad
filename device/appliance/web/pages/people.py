"""Listing, changing and removing people. Addresses hold user numbers, so no name reaches a browser's history."""

from flask import Blueprint, Response, render_template, request, url_for

from appliance.app.clock import clock_trusted
from appliance.app.people.changes import AccessChange, CredentialChange
from appliance.app.people.commands import ChangePerson, RemovePerson
from appliance.app.people.queries import FindPerson, ListPeople
from appliance.domain.actor import Permission
from appliance.domain.credential import clean_pin, hash_secret
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Factors
from appliance.domain.person import Person, name_key
from appliance.domain.when import When, in_words
from appliance.domain.wording import FACTORS
from appliance.web.context import client, go_to, needs

MOST_LISTED = 200
PERSON = "/people/<int(max=1000000000):number>"

pages = Blueprint("people", __name__)


@pages.get("/people")
@needs(Permission.VIEW)
def everyone() -> str:
    typed = request.args.get("q", "").strip()
    part = typed and name_key(typed)
    found = [
        each
        for each in client().send(ListPeople())
        if part in name_key(each.name) or typed in (each.staff_id, *(card.number for card in each.cards))
    ]
    found.sort(key=lambda each: name_key(each.name))
    return render_template("people.html", people=found[:MOST_LISTED], count=len(found))


@pages.get(PERSON)
@needs(Permission.VIEW)
def person(number: int) -> str:
    found, config = numbered(number), client().site.config()
    groups = dict.fromkeys([*config.groups, *found.groups])
    return render_template("person.html", person=found, groups=groups, clock_trusted=clock_trusted(config.time))


@pages.post(PERSON)
@needs(Permission.MANAGE_PEOPLE)
def change(number: int) -> Response:
    """The form carries the revision that it showed, so a page left open cannot undo a change made elsewhere since."""
    form, shown = request.form, numbered(number)

    def edited(key: str, was: str | When | None) -> str | None:
        typed, was = form.get(key), was if isinstance(was, str) else in_words(was) if was else ""
        return None if typed is None or typed.strip() == was else typed.strip()

    credentials = CredentialChange(
        factors=typed_factors(edited("factors", shown.factors)),
        add_cards=typed_cards(),
        pin_hash=typed_pin_hash(),
        drop_pin="no_pin" in form,
    )
    access = AccessChange(
        groups=tuple(form.getlist("groups")),
        valid_from=edited("valid_from", shown.valid_from),
        valid_until=edited("valid_until", shown.valid_until),
        extended="extended" in form,
    )
    command = ChangePerson(
        person=shown.id,
        revision=_shown_revision(),
        name=edited("name", shown.name),
        staff_id=edited("staff_id", shown.staff_id),
        credentials=credentials,
        access=access,
    )
    return _send(command, "Changed")


@pages.post(f"{PERSON}/suspend")
@needs(Permission.MANAGE_PEOPLE)
def suspend(number: int) -> Response:
    """Taking access away works from any page, however old. Giving it back does not."""
    suspended = request.form["state"] != "off"
    revision = None if suspended else _shown_revision()
    command = ChangePerson(person=numbered(number).id, revision=revision, access=AccessChange(suspended=suspended))
    return _send(command, "Suspended" if suspended else "Resumed")


@pages.post(f"{PERSON}/card")
@needs(Permission.MANAGE_PEOPLE)
def take_card(number: int) -> Response:
    dropped, lost = (tuple(request.form.getlist(key)) for key in ("drop", "lost"))
    credentials = CredentialChange(drop_cards=dropped, lost_cards=lost)
    return _send(ChangePerson(person=numbered(number).id, credentials=credentials), "Changed")


@pages.post(f"{PERSON}/remove")
@needs(Permission.MANAGE_PEOPLE)
def remove(number: int) -> Response:
    if "sure" not in request.form:
        raise ApplianceError("removing someone cannot be undone; tick the box to confirm")
    removed = client().send(RemovePerson(person=numbered(number).id))
    return go_to(url_for(".everyone"), f"Removed {removed.name}.")


def numbered(number: int) -> Person:
    return client().send(FindPerson(reference=f"user:{number}"))


def typed_factors(typed: str | None) -> Factors | None:
    if typed not in (None, *FACTORS):
        raise ApplianceError(f"the factors are one of {', '.join(FACTORS)}")
    return typed


def typed_cards() -> tuple[str, ...]:
    return tuple(card for card in request.form.getlist("card") if card.strip())


def typed_pin_hash() -> str | None:
    pin = request.form.get("pin")
    return hash_secret(clean_pin(pin)) if pin else None


def _shown_revision() -> int:
    return request.form.get("revision", -1, type=int)


def _send(command: ChangePerson, done: str) -> Response:
    saved = client().send(command)
    return go_to(url_for(".person", number=saved.person.number), f"{done} {saved.person.name}.", *saved.notes)
