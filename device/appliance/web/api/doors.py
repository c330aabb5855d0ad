"""A head's doors. The operations under /door concern the site's own, except that its lockdown is of them all."""

from flask import Response
from pydantic import Field

from appliance.app.fleet.commands import USUAL_MINUTES, InviteDoor, LockDownDoor, RemoveDoor
from appliance.app.fleet.orders import (
    GetDoorsHealth,
    ListDoorCards,
    confirmation,
    other_door,
    unknown_cards_at,
    unlock_at,
)
from appliance.app.fleet.running_head import Confirmation, DoorHealth
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.web.api.door import LockdownOrder, UnknownCards
from appliance.web.api.routing import Body, operation
from appliance.web.context import client
from appliance.web.live_view import next_picture


class DoorPath(Checked):
    """Names a door, which may be the head's own."""

    name: str


class Doors(Checked):
    """The doors that a head has invited."""

    items: list[DoorHealth]


class ConfirmationQuery(Checked):
    """Which change is meant."""

    user: int | None = Field(default=None, ge=1, le=10**7, description="Without it, all that takes access away.")


class InvitationRequest(Body):
    """A door to invite, or a board to replace."""

    name: str
    everyone: bool = Field(default=False, description="Otherwise it admits only the groups that name it.")
    minutes: int = Field(default=USUAL_MINUTES, ge=1, le=30 * USUAL_MINUTES)


class Invitation(Checked):
    """A code for `appliance fleet join`, which works once."""

    name: str
    code: str
    notes: list[str]


class Removal(Checked):
    """What has become of a door that was removed."""

    erased: bool = Field(description="It was reached, and has erased its people.")
    notes: list[str]


@operation("GET", "/doors", Permission.VIEW)
def list_doors() -> Doors:
    """Each door's link, state and alarms, and whether it has confirmed every change."""
    return Doors(items=client().send(GetDoorsHealth()))


@operation("GET", "/confirmation", Permission.VIEW)
def get_confirmation(query: ConfirmationQuery) -> Confirmation:
    """After a change, which doors have confirmed it. It waits up to 3 s for those that can be reached."""
    return confirmation(client(), query.user)


@operation("POST", "/doors", InviteDoor.permission, status=201)
def invite_door(body: InvitationRequest) -> Invitation:
    """Make a code with which one site can join."""
    invited = client().send(InviteDoor(door=body.name, everyone=body.everyone, minutes=body.minutes))
    return Invitation(name=invited.name, code=invited.code, notes=invited.notes)


@operation("DELETE", "/doors/<name>", RemoveDoor.permission)
def remove_door(path: DoorPath) -> Removal:
    """Cut a door off for good."""
    removed = client().send(RemoveDoor(door=path.name))
    return Removal(erased=removed.erased, notes=removed.notes)


@operation("POST", "/doors/<name>/unlock", Permission.UNLOCK)
def unlock_door(path: DoorPath) -> None:
    """Release one door's lock for the usual time."""
    unlock_at(client(), path.name)


@operation("PUT", "/doors/<name>/lockdown", Permission.LOCK_DOWN)
def set_door_lockdown(path: DoorPath, body: LockdownOrder) -> Confirmation:
    """Begin or end the lockdown of one door."""
    client().send(LockDownDoor(door=path.name, on=body.on))
    return confirmation(client())


@operation("GET", "/doors/<name>/picture", Permission.VIEW, media="image/jpeg")
def get_door_picture(path: DoorPath) -> Response:
    """What one door's camera sees now."""
    return Response(next_picture(other_door(client(), path.name)).jpeg, mimetype="image/jpeg")


@operation("GET", "/doors/<name>/unknown-cards", ListDoorCards.permission)
def list_door_unknown_cards(path: DoorPath) -> UnknownCards:
    """The cards that one door was given and does not know."""
    return UnknownCards(items=unknown_cards_at(client(), path.name))
