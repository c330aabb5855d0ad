"""Listing, changing and removing people. Addresses hold user numbers, so no name reaches a browser's history."""

from typing import get_args

from flask import Blueprint, Response, abort, render_template, request, url_for

from appliance.app.clock import clock_trusted
from appliance.app.people.changes import AccessChange, Amend, Credentials, Remove
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Factors
from appliance.domain.person import Person, clean_card, clean_pin, name_key
from appliance.store.vault import hash_pin
from appliance.web.context import go_to, perform, site

MOST_LISTED = 200
PERSON = "/people/<int(max=1000000000):number>"

pages = Blueprint("people", __name__)


@pages.get("/people")
def everyone() -> str:
    typed = request.args.get("q", "").strip()
    part = typed and name_key(typed)
    with site().store() as store:
        found = [each for each in store.people if part in name_key(each.name) or typed == each.card]
    found.sort(key=lambda each: name_key(each.name))
    return render_template("people.html", people=found[:MOST_LISTED], count=len(found))


@pages.get(PERSON)
def person(number: int) -> str:
    found, config = numbered(number), site().config()
    groups = dict.fromkeys([*config.groups, *found.groups])
    return render_template("person.html", person=found, groups=groups, clock_trusted=clock_trusted(config.time))


@pages.post(PERSON)
def change(number: int) -> Response:
    """Only what was edited is sent, so that a page left open cannot undo a change made elsewhere since."""
    form = request.form

    def edited(key: str) -> str | None:
        return None if form.get(key, "") == form.get(f"was_{key}", "") else form.get(key, "").strip()

    groups, extended = form.getlist("groups"), edited("extended")
    terms = AccessChange(
        groups=None if set(groups) == set(form.getlist("was_groups")) else tuple(groups),
        valid_from=edited("valid_from"),
        valid_until=edited("valid_until"),
        extended=None if extended is None else bool(extended),
    )
    credentials = typed_credentials(edited("card"), edited("factors"))
    changed = perform(Amend(name=numbered(number).name, credentials=credentials, terms=terms))
    return go_to(url_for(".person", number=number), f"Changed {changed.name}.")


@pages.post(f"{PERSON}/suspend")
def suspend(number: int) -> Response:
    suspended = request.form["state"] != "off"
    changed = perform(Amend(name=numbered(number).name, terms=AccessChange(suspended=suspended)))
    return go_to(url_for(".person", number=number), f"{'Suspended' if suspended else 'Resumed'} {changed.name}.")


@pages.post(f"{PERSON}/remove")
def remove(number: int) -> Response:
    if "sure" not in request.form:
        raise ApplianceError("removing someone cannot be undone; tick the box to confirm")
    removed = perform(Remove(name=numbered(number).name))
    return go_to(url_for(".everyone"), f"Removed {removed.name}.")


def numbered(number: int) -> Person:
    with site().store() as store:
        return store.people.by_number(number) or abort(404, f"Nobody is enrolled as user {number}.")


def typed_credentials(card: str | None, factors: str | None) -> Credentials:
    pin = request.form.get("pin")
    if factors not in (None, *get_args(Factors)):
        raise ApplianceError(f"the factors are one of {', '.join(get_args(Factors))}")
    if pin and "no_pin" in request.form:
        raise ApplianceError("a PIN cannot be both given and withdrawn")
    pin_hash = hash_pin(clean_pin(pin)) if pin else "" if "no_pin" in request.form else None
    return Credentials.model_validate({"factors": factors, "card": card and clean_card(card), "pin_hash": pin_hash})
