"""A head's page of its doors: how each stands, orders to one of them, and inviting and removing them."""

from flask import Blueprint, Response, render_template, request, url_for

from appliance.app.door_orders import GetStatus
from appliance.app.fleet.commands import InviteDoor, LockDownDoor, RemoveDoor
from appliance.app.fleet.orders import GetDoorsHealth, ListDoors, unlock_at
from appliance.domain.actor import Permission
from appliance.web.context import client, go_to, needs, scripted
from appliance.web.doors import go_to_confirmed

pages = Blueprint("doors", __name__)


@pages.get("/doors")
@needs(Permission.VIEW)
def every_door() -> str:
    client().send(ListDoors())  # It says what to do on a site that is no head.
    page = "door_list.html" if scripted() else "doors.html"
    return render_template(page, own=client().send(GetStatus()), doors=client().send(GetDoorsHealth()))


@pages.post("/doors/unlock")
@needs(Permission.UNLOCK)
def unlock() -> Response:
    unlock_at(client(), request.form["door"])
    return go_to(url_for(".every_door"), f"Released {request.form['door']}.")


@pages.post("/doors/lockdown")
@needs(Permission.LOCK_DOWN)
def lockdown() -> Response:
    door, on = request.form["door"], request.form["state"] != "off"
    client().send(LockDownDoor(door=door, on=on))
    return go_to_confirmed(url_for(".every_door"), f"Lockdown is {'on' if on else 'off'} at {door}.")


@pages.post("/doors/invite")
@needs(InviteDoor.permission)
def invite() -> str:
    """The answer itself shows the code, so that it is kept nowhere."""
    invited = client().send(InviteDoor(door=request.form["name"], everyone="everyone" in request.form))
    return render_template("invitation.html", invited=invited)


@pages.post("/doors/remove")
@needs(RemoveDoor.permission)
def remove() -> Response:
    return go_to(url_for(".every_door"), *client().send(RemoveDoor(door=request.form["door"])).notes)
