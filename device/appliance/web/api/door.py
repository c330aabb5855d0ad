"""The door's state, its alarms and its camera, and orders to it."""

from flask import Response
from pydantic import Field

from appliance.app.alarms.past import AcknowledgeAlarms, ListAlarms, PastAlarm
from appliance.app.door_orders import GetStatus, ListUnknownCards, Lockdown, TrustClock, Unlock
from appliance.app.running_door import Status
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.credential import UnknownCard
from appliance.web.api.routing import Body, operation
from appliance.web.context import client
from appliance.web.live_view import next_picture


class LockdownOrder(Body):
    """Whether nobody is to be let in."""

    on: bool


class Alarms(Checked):
    """The alarms and failures that nobody has acknowledged, the latest first."""

    items: list[PastAlarm]


class Acknowledgement(Body):
    """Which alarms have been seen."""

    through: int = Field(ge=1, le=2**53, description="The highest `sequence` among them.")


class UnknownCards(Checked):
    """The unknown cards that were tried in the last day, the oldest first."""

    items: list[UnknownCard]


@operation("GET", "/door", Permission.VIEW)
def get_status() -> Status:
    """The lock, the inputs, the alarms and the links, as `status --json` gives them."""
    return client().send(GetStatus())


@operation("POST", "/door/unlock", Permission.UNLOCK)
def unlock() -> None:
    """Release the lock for the usual time."""
    client().send(Unlock())


@operation("PUT", "/door/lockdown", Permission.LOCK_DOWN)
def set_lockdown(body: LockdownOrder) -> None:
    """Begin or end a lockdown. At a head it is of all doors."""
    client().send(Lockdown(on=body.on))


@operation("GET", "/door/picture", Permission.VIEW, media="image/jpeg")
def get_picture() -> Response:
    """What the camera sees now."""
    return Response(next_picture().jpeg, mimetype="image/jpeg")


@operation("POST", "/door/trust-clock", Permission.MANAGE_SITE)
def trust_clock() -> None:
    """Take the clock as right, after it ran ahead and left later entries in the log."""
    client().send(TrustClock())


@operation("GET", "/door/unknown-cards", ListUnknownCards.permission)
def list_unknown_cards() -> UnknownCards:
    """The unknown cards that were tried, and whose each may be."""
    return UnknownCards(items=client().send(ListUnknownCards()))


@operation("GET", "/alarms", Permission.VIEW)
def list_alarms() -> Alarms:
    """Past alarms, which stay until they are acknowledged."""
    return Alarms(items=client().send(ListAlarms()))


@operation("POST", "/alarms/acknowledgement", Permission.ACKNOWLEDGE_ALARMS)
def acknowledge_alarms(body: Acknowledgement) -> None:
    """Take alarms off the list. A later one stays on it."""
    client().send(AcknowledgeAlarms(through=body.through))
