"""Listing and showing people. Addresses hold user numbers, so no name reaches a browser's history."""

from datetime import datetime
from hashlib import sha256

from flask import Blueprint, Response, render_template, request
from werkzeug.datastructures import MultiDict

from appliance.access.backoff import MOST_PIN_GUESSES
from appliance.app.clock import clock_trusted, wall_time
from appliance.app.door_orders import GetLatestLogged
from appliance.app.people.queries import FindPerson, GetShotPicture
from appliance.app.people.report import ShowPerson
from appliance.app.people.search import PAGE_SIZE, SearchPeople
from appliance.domain.actor import Permission
from appliance.domain.errors import Unavailable
from appliance.domain.person import Person
from appliance.domain.when import has_begun, has_ended, in_words
from appliance.web.context import client, needs
from appliance.web.cures import ON_THEIR_PAGE

PERSON = "/people/<int(max=1000000000):number>"
REFUSALS_SHOWN = 10
SHOWN = {
    "valid": {"suspended": False, "expired": False},
    "suspended": {"suspended": True},
    "expired": {"expired": True},
    "visitors": {"visitor": True},
}
EDITABLE = ("name", "staff_id", "factors", "card", "pin", "valid_from", "valid_until", "groups", "extended", "no_pin")

pages = Blueprint("people", __name__)


@pages.get("/people")
@needs(Permission.VIEW)
def everyone() -> str:
    typed = {key: request.args[key] for key in ("q", "group", "show") if request.args.get(key)}
    search = SearchPeople.model_validate(
        {"text": typed.get("q", ""), "group": typed.get("group")} | SHOWN.get(typed.get("show", ""), {})
    )
    page = max(1, request.args.get("page", 1, type=int))
    found = client().send(search.model_copy(update={"offset": (page - 1) * PAGE_SIZE}))
    last_page = max(1, -(-found.count // PAGE_SIZE))
    if page > last_page:
        page, found = last_page, client().send(search.model_copy(update={"offset": (last_page - 1) * PAGE_SIZE}))
    config = client().site.config()
    return render_template(
        "people.html",
        found=found,
        typed=typed,
        page=page,
        last_page=last_page,
        first=(page - 1) * PAGE_SIZE + 1,
        groups=config.groups,
        choices=SHOWN,
        now=wall_time(config.time),
    )


@pages.get(PERSON)
@needs(Permission.VIEW)
def person(number: int) -> str:
    return person_page(numbered(number, damaged_too=True))


@pages.get(f"{PERSON}/shots/<int(max=1000000000):shot>")
@needs(GetShotPicture.permission)
def shot(number: int, shot: int) -> Response:
    return Response(client().send(GetShotPicture(person=numbered(number).id, shot=shot)), mimetype="image/jpeg")


def person_page(found: Person, unsaved: MultiDict[str, str] | None = None, **more: object) -> str:
    """`unsaved` is what their form should hold in place of what is stored."""
    if not found.revision:
        return render_template("damaged.html", person=found)
    config, stored = client().site.config(), _as_form(found)
    try:
        report, fault = client().send(ShowPerson(person=found.id)), None
    except Unavailable as error:  # A damaged face or bundle must not keep anyone from being suspended.
        report, fault = None, error
    refusals = [each.event for each in report.refusals if each.probably_them] if report else []
    return render_template(
        "person.html",
        person=found,
        report=report,
        fault=fault,
        refusals=refusals[::-1][:REFUSALS_SHOWN],
        refused=len(refusals),
        cures=ON_THEIR_PAGE,
        form=unsaved or stored,
        shown=form_digest(stored),
        groups=dict.fromkeys([*config.groups, *found.groups]),
        now=wall_time(config.time),
        clock_trusted=clock_trusted(config.time, client().send(GetLatestLogged())),
        **{"revision": found.revision} | more,
    )


def numbered(number: int, damaged_too: bool = False) -> Person:
    return client().send(FindPerson(reference=f"user:{number}", damaged_too=damaged_too))


def form_digest(form: MultiDict[str, str]) -> str:
    """Tells whether anything was typed into a person's form, even after they have been changed elsewhere."""
    return sha256(repr([sorted(filter(None, form.getlist(key))) for key in EDITABLE]).encode()).hexdigest()


@pages.app_template_global()
def obstacles(person: Person, now: datetime) -> list[str]:
    """What keeps them out, or will when they try their PIN."""
    found = (
        person.suspended and "suspended",
        person.valid_until and has_ended(person.valid_until, now) and "expired",
        person.valid_from and not has_begun(person.valid_from, now) and "not yet valid",
        person.pin and person.pin.wrong_guesses >= MOST_PIN_GUESSES and "PIN blocked",
        person.lacks and f"out until {person.lacks}",
    )
    return [each for each in found if each]


def _as_form(person: Person) -> MultiDict[str, str]:
    values: dict[str, list[str]] = {
        "name": [person.name],
        "staff_id": [person.staff_id or ""],
        "factors": [person.factors],
        "valid_from": [in_words(person.valid_from) if person.valid_from else ""],
        "valid_until": [in_words(person.valid_until) if person.valid_until else ""],
        "groups": list(person.groups),
        "extended": ["on"] * person.extended,
    }
    return MultiDict(values)
