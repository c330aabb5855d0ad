"""The door's state and alarms, and orders to it."""

import time
from dataclasses import dataclass

from flask import Blueprint, Response, render_template, request, url_for

from appliance.app.alarms.past import AcknowledgeAlarms, ListAlarms
from appliance.app.clock import is_behind
from appliance.app.door_orders import GetLatestLogged, GetStatus, Lockdown, TrustClock, Unlock
from appliance.app.fleet.orders import own_lockdowns, running_doors
from appliance.app.log.queries import SearchLog
from appliance.app.running_door import Status
from appliance.domain.actor import Permission
from appliance.domain.errors import Unavailable
from appliance.domain.event import EventKind
from appliance.web.context import client, go_to, needs, scripted
from appliance.web.doors import go_to_confirmed

RECENT_DECISIONS = 6
MOST_NAMED = 20
PARTS = {
    "vision": "Camera",
    "visible": "Colour camera",
    "nir": "Infrared camera",
    "thermal": "Thermal camera",
    "reader": "OSDP reader",
    "panel": "OSDP panel",
    "mqtt": "MQTT broker",
    "broker": "Link to the doors",
    "head": "Link to the head",
}
ALARMS = {
    "fire": "Fire alarm",
    "tamper": "Tamper alarm",
    "forced": "Door forced open",
    "held open": "Door held open",
    "lost card": "Lost card tried",
    "guessing": "Many wrong cards or PINs",
    "database or key": "Database or key at fault",
    "bad config": "Error in the config",
}

pages = Blueprint("door", __name__)


@dataclass(frozen=True)
class Trouble:
    """An alarm that stands, or a part that does not work."""

    headline: str
    cause: str | None


@pages.get("/")
@needs(Permission.VIEW)
def overview() -> str:
    status = client().send(GetStatus())
    parts = {_label(part): state for part, state in status.parts.items() if part != "console"}
    causes = {str(alarm): cause for alarm, cause in status.faults.items()}
    troubles = [Trouble(alarm_name(alarm), causes.get(alarm)) for alarm in status.alarms]
    troubles += [Trouble(f"{_label(part)} fault", fault) for part, fault in status.broken_parts.items()]
    troubles += _at_other_doors(status)
    try:
        log = _from_the_log()
    except Unavailable as error:  # A lockdown must be possible whatever has happened to the database.
        log = {"past_alarms": [], "entries": []}
        troubles.append(Trouble("Log unreadable", str(error)))
    page = "state.html" if scripted() else "door.html"
    return render_template(page, status=status, parts=parts, troubles=troubles, now=time.time(), **log)


@pages.post("/unlock")
@needs(Permission.UNLOCK)
def unlock() -> Response:
    client().send(Unlock())
    return go_to(url_for(".overview"))


@pages.post("/lockdown")
@needs(Permission.LOCK_DOWN)
def lockdown() -> Response:
    client().send(Lockdown(on=(on := request.form["state"] != "off")))
    still = [] if on else own_lockdowns(client())
    notices = [f"Still in a lockdown of their own, which the Doors page ends: {', '.join(still)}."] * bool(still)
    return go_to_confirmed(url_for(".overview"), *notices)


@pages.post("/alarms")
@needs(Permission.ACKNOWLEDGE_ALARMS)
def acknowledge() -> Response:
    client().send(AcknowledgeAlarms(through=max(1, request.form.get("through", 1, type=int))))
    return go_to(url_for(".overview"))


@pages.post("/clock")
@needs(TrustClock.permission)
def trust_clock() -> Response:
    client().send(TrustClock())
    return go_to(url_for(".overview"), "The clock is taken as right.")


@pages.app_template_filter()
def alarm_name(alarm: str) -> str:
    return ALARMS.get(alarm, alarm.capitalize())


def _label(part: str) -> str:
    return PARTS.get(part, part.capitalize())


def _at_other_doors(own: Status) -> list[Trouble]:
    doors = running_doors(client())
    problems = [problem for door in doors for problem in door.problems]
    locked = [door.name for door in doors if door.lockdown and own.door != "lockdown"]
    found = {"Alarm or fault at another door": problems, "Lockdown at another door": locked}
    return [Trouble(headline, "; ".join(causes[:MOST_NAMED])) for headline, causes in found.items() if causes]


def _from_the_log() -> dict[str, object]:
    latest_logged = client().send(GetLatestLogged())
    return {
        "past_alarms": client().send(ListAlarms()),
        "entries": list(client().send(SearchLog(event=EventKind.DECISION, count=RECENT_DECISIONS)))[::-1],
        "logged_ahead": latest_logged if is_behind(latest_logged) else None,
    }
