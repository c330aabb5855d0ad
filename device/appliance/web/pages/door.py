"""The door's state, its cameras, and orders to it."""

import threading
import time
from base64 import b64encode

from flask import Blueprint, Response, jsonify, render_template, request, url_for

from appliance.app.door_orders import GetStatus, Lockdown, TakePicture, Unlock
from appliance.app.log.queries import SearchLog
from appliance.app.running_door import Picture
from appliance.domain import wording
from appliance.domain.actor import Permission
from appliance.domain.event import EventKind
from appliance.domain.reasons import HINTS
from appliance.web.context import client, context, go_to, needs, scripted

RECENT_DECISIONS = 6
DECISION_SECONDS = 4
PICTURE_GAP = 0.2

pages = Blueprint("door", __name__)
_one_viewer = threading.Lock()


@pages.get("/")
@needs(Permission.VIEW)
def overview() -> str:
    recent = list(client().send(SearchLog(event=EventKind.DECISION, count=RECENT_DECISIONS)))
    page = "state.html" if scripted() else "door.html"
    return render_template(page, status=client().send(GetStatus()), entries=recent[::-1])


@pages.post("/unlock")
@needs(Permission.UNLOCK)
def unlock() -> Response:
    client().send(Unlock())
    return go_to(url_for(".overview"))


@pages.post("/lockdown")
@needs(Permission.LOCK_DOWN)
def lockdown() -> Response:
    client().send(Lockdown(on=request.form["state"] != "off"))
    return go_to(url_for(".overview"))


@pages.get("/camera")
@needs(Permission.VIEW)
def camera() -> str:
    return render_template("camera.html")


@pages.get("/camera/now")
@needs(Permission.VIEW)
def picture() -> Response:
    # Each picture costs the vision process an encoding, so all viewers share a few a second.
    with _one_viewer:
        time.sleep(PICTURE_GAP)
        lead = client().send(TakePicture())
    views = [_view(spectrum, each) for spectrum, each in {lead.spectrum: lead, **lead.others}.items()]
    return jsonify(views=views, usable=lead.flaw is None, hint=context().guidance or _decision() or _hint(lead))


def _view(spectrum: str, picture: Picture | None) -> dict[str, object]:
    jpeg = picture and b64encode(picture.jpeg).decode()
    return {"spectrum": spectrum, "jpeg": jpeg, "box": picture and picture.box}


def _hint(picture: Picture) -> str:
    return HINTS.get(picture.flaw, picture.flaw) if picture.flaw else "the face is well placed"


def _decision() -> str | None:
    for event in client().send(SearchLog(event=EventKind.DECISION, count=1)):
        if abs(time.time() - event.time) < DECISION_SECONDS:
            return f"{wording.headline(event)}: {wording.reason_of(event)}"
    return None
