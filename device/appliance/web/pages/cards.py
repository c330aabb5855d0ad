"""The unknown cards that were tried at the door, and giving one to somebody."""

from flask import Blueprint, Response, jsonify, render_template, request, url_for

from appliance.app.door_orders import ListUnknownCards
from appliance.app.fleet.orders import unknown_cards_at
from appliance.app.people.changes import CredentialChange
from appliance.app.people.commands import ChangePerson
from appliance.app.people.queries import FindPerson
from appliance.domain.actor import Permission
from appliance.domain.errors import concerning
from appliance.web.context import client, go_to, needs
from appliance.web.doors import chosen_door
from appliance.web.pages.fields import typed_cards

pages = Blueprint("cards", __name__)


@pages.get("/cards")
@needs(ListUnknownCards.permission)
def unknown() -> str:
    return render_template("cards.html", cards=unknown_cards_at(client(), chosen_door())[::-1])


@pages.get("/cards/latest")
@needs(ListUnknownCards.permission)
def latest() -> Response:
    """A form that waits for a card to be presented asks until this changes."""
    return jsonify(
        [{"number": card.number, "time": card.time} for card in unknown_cards_at(client(), chosen_door())[-1:]]
    )


@pages.post("/cards")
@needs(Permission.MANAGE_PEOPLE)
def give() -> Response:
    with concerning("person"):
        person = client().send(FindPerson(reference=request.form["person"]))
    saved = client().send(ChangePerson(person=person.id, credentials=CredentialChange(add_cards=typed_cards())))
    return go_to(url_for("people.person", number=person.number), f"Gave the card to {person.name}.", *saved.notes)
