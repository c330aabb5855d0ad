"""What pages use on a site with several doors. On a single door, each of these gives nothing."""

from flask import Response, g, request

from appliance.app.fleet.commands import GetPlace, Place
from appliance.app.fleet.orders import ListDoors, confirmation, other_door
from appliance.domain.errors import Unavailable
from appliance.web.context import client, go_to


def place() -> Place:
    """Every page asks, so a database that cannot be read makes this a single door, and stops no page."""
    if "place" not in g:
        try:
            g.place = client().send(GetPlace())
        except Unavailable:
            g.place = Place(role=None, name="")
    found: Place = g.place
    return found


def door_names(invited_too: bool = False) -> list[str]:
    """At a head, its own door and then the others."""
    if place().role != "head":
        return []
    others = (each.name for each in client().send(ListDoors()) if invited_too or each.link != "invited")
    return list(dict.fromkeys([place().name, *others]))


def chosen_door() -> str | None:
    """The door that this request names, unless that is the site's own."""
    return other_door(client(), request.values.get("door") or None)


def go_to_confirmed(url: str, *notices: str, user: int | None = None) -> Response:
    """After a change, say which doors have confirmed it."""
    note_confirmation(user)
    return go_to(url, *notices)


def note_confirmation(user: int | None = None) -> None:
    told = confirmation(client(), user) if place().role == "head" else None
    g.session.confirmation = told if told and str(told) else None
