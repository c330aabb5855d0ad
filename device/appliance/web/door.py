"""The door's state, its cameras, and orders to it."""

import threading
import time
from base64 import b64encode
from datetime import datetime, timedelta

from flask import Blueprint, Response, jsonify, render_template, request, url_for

from appliance.app.admission import Lockdown
from appliance.app.history import Filter, search
from appliance.daemon.orders import GetStatus, TakePicture, Unlock
from appliance.daemon.vision_messages import Picture
from appliance.domain.reasons import HINTS
from appliance.web.context import asker, context, go_to, perform, scripted, site

RECENT_DECISIONS = 6
DECISION_SHOWN = timedelta(seconds=4)
PICTURE_GAP = 0.2

pages = Blueprint("door", __name__)
_one_viewer = threading.Lock()


@pages.get("/")
def overview() -> str:
    with site().store() as store:
        recent = list(search(store, Filter(event="decision", count=RECENT_DECISIONS)))
    page = "state.html" if scripted() else "door.html"
    return render_template(page, status=perform(GetStatus()), entries=recent[::-1])


@pages.post("/unlock")
def unlock() -> Response:
    perform(Unlock(by=asker()))
    return go_to(url_for(".overview"))


@pages.post("/lockdown")
def lockdown() -> Response:
    perform(Lockdown(on=request.form["state"] != "off", by=asker()))
    return go_to(url_for(".overview"))


@pages.get("/camera")
def camera() -> str:
    return render_template("camera.html")


@pages.get("/camera/now")
def picture() -> Response:
    # Each picture costs the vision process an encoding, so all viewers share a few a second.
    with _one_viewer:
        time.sleep(PICTURE_GAP)
        lead = perform(TakePicture())
    views = [_view(spectrum, each) for spectrum, each in {lead.spectrum: lead, **lead.others}.items()]
    return jsonify(views=views, usable=lead.flaw is None, hint=context().guidance or _decision() or _hint(lead))


def _view(spectrum: str, picture: Picture | None) -> dict[str, object]:
    jpeg = picture and b64encode(picture.jpeg).decode()
    return {"spectrum": spectrum, "jpeg": jpeg, "box": picture and picture.box}


def _hint(picture: Picture) -> str:
    return HINTS.get(picture.flaw, picture.flaw) if picture.flaw else "the face is well placed"


def _decision() -> str | None:
    with site().store() as store:
        for entry in search(store, Filter(event="decision", count=1)):
            if abs(datetime.now().astimezone() - entry.time) < DECISION_SHOWN:
                return f"{'granted' if entry.details['granted'] else 'denied'}: {entry.details['reason']}"
    return None
