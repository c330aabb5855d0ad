"""The live view of the door's cameras."""

import time
from base64 import b64encode

from flask import Blueprint, Response, jsonify, render_template, request

from appliance.access.decision import GRANTS
from appliance.app.log.queries import SearchLog
from appliance.app.running_door import Picture
from appliance.domain import wording
from appliance.domain.actor import Permission
from appliance.domain.event import EventKind
from appliance.domain.reasons import HINTS
from appliance.web.context import client, needs
from appliance.web.doors import chosen_door, place
from appliance.web.live_view import next_picture

DECISION_SECONDS = 4  # How long one is shown once its face has left, or if it had no face.

pages = Blueprint("camera", __name__)


@pages.get("/camera")
@needs(Permission.VIEW)
def view() -> str:
    return render_template("camera.html")


@pages.get("/camera/now")
@needs(Permission.VIEW)
def picture() -> Response:
    """With `placing`, it tells only how the face is placed: whoever is about to be enrolled is always refused."""
    lead = next_picture(chosen_door())
    tone, hint = ("placing" not in request.args and _decision(lead)) or _placing(lead)
    views = [_view(spectrum, each) for spectrum, each in {lead.spectrum: lead, **lead.others}.items()]
    return jsonify(views=views, tone=tone, hint=hint)


def _view(spectrum: str, picture: Picture | None) -> dict[str, object]:
    jpeg = picture and b64encode(picture.jpeg).decode()
    return {"spectrum": spectrum, "jpeg": jpeg, "box": picture and picture.box}


def _placing(picture: Picture) -> tuple[str, str]:
    return ("warn", HINTS.get(picture.flaw, picture.flaw)) if picture.flaw else ("good", "the face is well placed")


def _decision(picture: Picture) -> tuple[str, str] | None:
    """One that has just been made, or else the one that stands for the face in view."""
    door = chosen_door() or place().name if place().role == "head" else None
    for event in client().send(SearchLog(event=EventKind.DECISION, door=door, count=1)):
        if abs(time.time() - event.time) < DECISION_SECONDS:
            return "good" if event.granted else "bad", f"{wording.headline(event)}: {wording.reason_of(event)}"
    if picture.verdict is None:
        return None
    return (
        ("good", f"granted: {picture.verdict}") if picture.verdict in GRANTS else ("bad", f"denied: {picture.verdict}")
    )
