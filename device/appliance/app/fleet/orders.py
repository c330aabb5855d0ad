"""Asking a head about its doors, and giving orders to one of them."""

import json
from contextlib import suppress

from pydantic import Field, TypeAdapter

from appliance.app.client import Client
from appliance.app.door_orders import Expiring, ListUnknownCards, Unlock
from appliance.app.fleet.commands import GetPlace
from appliance.app.fleet.roster import Roster, door_key
from appliance.app.fleet.running_head import Confirmation, DoorHealth, head_of
from appliance.app.request import DoorOrder, Query
from appliance.app.running_door import Picture, RunningDoor, Status
from appliance.app.state import SiteState
from appliance.domain.actor import Actor, Permission
from appliance.domain.credential import UnknownCard, clean_card
from appliance.domain.errors import ApplianceError, Conflict, Unavailable


class ListDoors(Query[list[DoorHealth]]):
    """The doors that a head has invited, with nothing of how they are. It needs no daemon."""

    action = "fleet.doors"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> list[DoorHealth]:
        roster = Roster.load(state.store.database)
        return [
            DoorHealth(
                name=each.name,
                link="unknown" if each.joined else "invited",
                everyone=each.everyone,
                lockdown=each.name in roster.locked_down,
            )
            for each in sorted(roster.doors, key=lambda each: each.name)
        ]


class GetDoorsHealth(DoorOrder[list[DoorHealth]]):
    """Each door's link, state and alarms, and how far it is in step. The head's own door has `GetStatus`."""

    action = "fleet.health"
    permission = Permission.VIEW

    def run(self, door: RunningDoor, actor: Actor) -> list[DoorHealth]:
        return head_of(door).health()


class AwaitDoors(DoorOrder[Confirmation]):
    """Wait a moment for the doors to confirm one person's record, or with nobody all that takes access away."""

    action = "fleet.await"
    permission = Permission.VIEW

    user: int | None = None
    seconds: float = Field(default=3, ge=0, le=60)

    def run(self, door: RunningDoor, actor: Actor) -> Confirmation:
        return head_of(door).confirmation(self.user, self.seconds)


class UnlockDoor(DoorOrder[None], Expiring):
    """Release a joined door's lock for the usual time."""

    action = "fleet.unlock"
    permission = Permission.UNLOCK

    door: str

    def run(self, door: RunningDoor, actor: Actor) -> None:
        head_of(door).order(self.door, "unlock", actor.name, self.deadline)


class TakeDoorPicture(DoorOrder[Picture]):
    """The next frame of a joined door's cameras."""

    action = "fleet.picture"
    permission = Permission.VIEW

    door: str

    def run(self, door: RunningDoor, actor: Actor) -> Picture:
        return Picture.model_validate_json(head_of(door).order(self.door, "picture", actor.name))


class GetDoorRegistration(DoorOrder[str]):
    """How a joined door's cameras line up, as its `registration.json` has it."""

    action = "fleet.registration"
    permission = Permission.VIEW

    door: str

    def run(self, door: RunningDoor, actor: Actor) -> str:
        return head_of(door).order(self.door, "registration", actor.name).decode()


class TakeDoorCard(DoorOrder[str | None]):
    """The number last read at a joined door. Asking forgets it."""

    action = "fleet.last_card"
    permission = Permission.MANAGE_SITE

    door: str

    def run(self, door: RunningDoor, actor: Actor) -> str | None:
        card = json.loads(head_of(door).order(self.door, "last card", actor.name))
        return None if card is None else str(card)


class ListDoorCards(DoorOrder[list[UnknownCard]]):
    """The cards that a joined door was given lately and does not know, oldest first."""

    action = "fleet.unknown_cards"
    permission = ListUnknownCards.permission

    door: str

    def run(self, door: RunningDoor, actor: Actor) -> list[UnknownCard]:
        told = head_of(door).order(self.door, "unknown cards", actor.name)
        cards = TypeAdapter(list[UnknownCard]).validate_json(told)
        return [each.model_copy(update={"number": clean_card(each.number)}) for each in cards]


def unlock_at(client: Client, door: str | None) -> None:
    door = other_door(client, door)
    client.send(UnlockDoor(door=door) if door else Unlock())


def unknown_cards_at(client: Client, door: str | None) -> list[UnknownCard]:
    door = other_door(client, door)
    return client.send(ListDoorCards(door=door) if door else ListUnknownCards())


def running_doors(client: Client) -> list[DoorHealth]:
    """Empty on a site that is not a head, and on one whose link has failed, which its own status tells."""
    with suppress(Conflict, Unavailable):
        return client.send(GetDoorsHealth()) if client.send(GetPlace()).role == "head" else []
    return []


def other_door(client: Client, door: str | None) -> str | None:
    """None where no door is named, or the site's own is."""
    return None if door is None or door_key(door) == client.send(GetPlace()).name else door


def doors_health(client: Client) -> list[DoorHealth]:
    return client.send(GetDoorsHealth() if client.daemon_running() else ListDoors())


def status_of(client: Client, door: str) -> Status:
    """As the door last reported it, which it does after each event."""
    for each in client.send(GetDoorsHealth()):
        if each.name == door_key(door) and each.link == "connected" and each.status:
            return each.status
    raise Unavailable(f"no door {door[:60]!r} is connected")


def own_lockdowns(client: Client) -> list[str]:
    """At a head, the doors that have been locked down one by one."""
    place = client.send(GetPlace())
    doors = client.send(ListDoors()) if place.role == "head" else []
    return [place.name] * place.own_lockdown + list(dict.fromkeys(each.name for each in doors if each.lockdown))


def confirmation(client: Client, user: int | None = None) -> Confirmation:
    """Call it after a change. It is empty on a site that is not a head."""
    with suppress(ApplianceError):  # The change stands, whatever else is not running or cannot be read.
        return client.send(AwaitDoors(user=user))
    with suppress(ApplianceError):
        return Confirmation(unconfirmed=tuple(each.name for each in client.send(ListDoors()) if each.link != "invited"))
    return Confirmation()
