"""The door in Home Assistant's words: its discovery message, states and access events."""

from importlib.metadata import version
from typing import get_args

from appliance.app.running_door import Status
from appliance.config.mqtt import MqttConfig
from appliance.domain.event import Event, EventKind
from appliance.domain.kinds import Alarm, SiteAlarm
from appliance.domain.wording import as_json

PACKAGE = "face-door-appliance"
# The name and the device class of each, by topic.
BINARY_SENSORS = {
    "contact": ("Contact", "door"),
    "forced": ("Forced", "problem"),
    "held_open": ("Held open", "problem"),
    "tamper": ("Tamper", "tamper"),
    "fire": ("Fire", "safety"),
    "lost_card": ("Lost card", "problem"),
    "guessing": ("Guessing", "problem"),
    "damaged_data": ("Damaged data", "problem"),
    "database_or_key": ("Database or key", "problem"),
    "bad_config": ("Bad config", "problem"),
    "disk_full": ("Disk full", "problem"),
    "lockdown": ("Lockdown", None),
    "camera": ("Camera", "problem"),
}
ALARM_INPUTS = {"fire": "fire", "tamper": "tamper", "forced": "contact", "held open": "contact"}


def topic(config: MqttConfig, leaf: str) -> str:
    return f"appliance/{config.id}/{leaf}"


def discovery(config: MqttConfig, status: Status) -> dict[str, object]:
    def component(leaf: str, platform: str, name: str, **more: object) -> dict[str, object]:
        own = {"unique_id": f"appliance_{config.id}_{leaf}", "state_topic": topic(config, leaf)}
        return {"platform": platform, "name": name, **own, **{key: value for key, value in more.items() if value}}

    lock = {"command_topic": topic(config, "command")}
    if config.remote_unlock:
        lock["json_attributes_topic"] = topic(config, "ticket")
        lock["command_template"] = "{{ value }} {{ this.attributes.get('ticket', '') }}"
    components = {
        "lock": component("lock", "lock", "Lock", **lock),
        "access": component("access", "event", "Access", event_types=["granted", "denied", "unlock", "exit"]),
    }
    for leaf in sorted(BINARY_SENSORS.keys() & states(status)):
        name, kind = BINARY_SENSORS[leaf]
        components[leaf] = component(leaf, "binary_sensor", name, device_class=kind)
    return {
        "device": {"identifiers": [f"appliance_{config.id}"], "name": config.name, "model": "Face-verification door"},
        "origin": {"name": PACKAGE, "sw_version": version(PACKAGE)},
        "availability_topic": topic(config, "availability"),
        "components": components,
    }


def states(status: Status) -> dict[str, str]:
    """By topic. What is not wired is left out, and so is never shown as closed or clear."""
    flags = {"lockdown": status.door == "lockdown", "camera": not status.cameras_ready}
    if status.contact:
        flags["contact"] = status.contact == "open"
    for alarm in (*get_args(Alarm), *get_args(SiteAlarm)):
        if alarm not in ALARM_INPUTS or ALARM_INPUTS[alarm] in status.inputs:
            flags[alarm.replace(" ", "_")] = alarm in status.alarms
    return {"lock": _lock(status.lock)} | {leaf: _flag(on) for leaf, on in flags.items()}


def changed_states(event: Event) -> dict[str, str]:
    """From the event itself, so that a state that has already passed is still told."""
    state = event.state
    match event.kind:
        case EventKind.LOCK:
            return {"lock": _lock(state)}
        case EventKind.CONTACT:
            return {"contact": _flag(state == "open")}
        case EventKind.ALARM:
            return {str(event.reason).replace(" ", "_"): _flag(state == "on")}
    return {}


def access_event(event: Event, named: bool) -> dict[str, object] | None:
    """Only the fields listed here leave the device."""
    fields = as_json(event)
    if event.kind == EventKind.DECISION:
        kind = "granted" if event.granted else "denied"
    elif event.kind in (EventKind.UNLOCK, EventKind.EXIT):
        kind = "denied" if event.state == "refused" else event.kind.value
    else:
        return None
    told = ("id", "time", "reason", "code", *(("person", "claimed", "by") if named else ()))
    return {"event_type": kind} | {key: fields[key] for key in told if key in fields}


def _lock(state: object) -> str:
    return "UNLOCKED" if state == "released" else "LOCKED"


def _flag(on: bool) -> str:
    return "ON" if on else "OFF"
