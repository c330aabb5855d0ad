"""The one formatter of events and of people's terms, for the terminal, the console, exports and MQTT."""

from appliance.domain.actor import DOOR
from appliance.domain.event import Event, EventKind, FieldChange, Measures, code_of
from appliance.domain.kinds import Factors
from appliance.domain.person import Person
from appliance.domain.when import in_words
from appliance.domain.zone import UTC_ZONE, Zone

FACTORS: dict[Factors, str] = {"face": "Face", "credential+face": "Card or PIN, and face", "credential": "Card or PIN"}
# Events of these kinds also give their actor as `by`.
_ORDERED = (EventKind.UNLOCK, EventKind.LOCKDOWN, EventKind.LOGIN, EventKind.CONSOLE)


def reason_of(event: Event) -> str | None:
    if event.kind == EventKind.ALARM and event.reason and event.message:
        return f"{event.reason.value}: {event.message}"
    return event.message or (event.reason and event.reason.value)


def headline(event: Event) -> str:
    return event.kind.value if event.granted is None else "granted" if event.granted else "denied"


def subject(event: Event) -> str | None:
    if event.person:
        return event.person.name
    return f"claiming to be {event.claimed.name}" if event.claimed else None


def details(event: Event) -> str:
    """All that the headline and the subject leave unsaid."""
    parts = [event.state, reason_of(event), *map(_change, event.changes)]
    for key, value in event.facts.items():
        if value:
            parts.append(key.replace("_", " ") + ("" if value is True else f" {_value(value)}"))
    if _asked(event):
        parts.append(f"by {event.actor}")
    measured = f" ({_measures(event.measures)})" if event.measures and event.measures.frames else ""
    return ", ".join(filter(None, parts)) + measured


def sentence(event: Event) -> str:
    """The whole event on one line, without its time."""
    start, rest = " ".join(filter(None, (headline(event), subject(event)))), details(event)
    return f"{start}{':' if event.granted is not None or event.person else ''} {rest}" if rest else start


def as_json(event: Event, zone: Zone = UTC_ZONE) -> dict[str, object]:
    """Its time bears the zone's offset."""
    fields: dict[str, object] = {"event": event.kind.value}
    if event.source is not None:
        fields["source"] = event.source
    if event.person or event.granted is not None or event.sequence is not None:
        fields |= {key: who and who.name for key, who in (("person", event.person), ("claimed", event.claimed))}
    if event.person:
        fields["user"] = event.person.number
    fields |= particulars(event)
    if event.granted is not None:
        fields["granted"] = event.granted
    if event.reason:
        fields |= {"reason": reason_of(event), "code": code_of(event.reason)}
    if event.kind in _ORDERED and _asked(event):
        fields["by"] = event.actor
    fields |= {"id": event.id, "door": event.door, "actor": event.actor, "attempt": event.attempt}
    if event.sequence is not None:
        fields["sequence"] = event.sequence
    if event.has_picture:
        fields["picture"] = True
    return fields | {"time": zone.iso(event.time)}


def particulars(event: Event) -> dict[str, object]:
    """The fields that only some kinds of event have."""
    fields: dict[str, object] = {"state": event.state} if event.state else {}
    if event.changes:
        fields["changes"] = [change.model_dump() for change in event.changes]
    return fields | event.facts | (event.measures.model_dump() if event.measures else {})


def terms(person: Person) -> list[str]:
    """What limits a person's access. With none, they may enter at any time."""
    uses = person.visitor.uses_left if person.visitor else None
    parts = (
        person.suspended and "suspended",
        person.visitor and "visitor",
        *person.groups,
        person.valid_from and f"from {in_words(person.valid_from)}",
        person.valid_until and f"until {in_words(person.valid_until)}",
        uses and f"{uses} {'use' if uses == 1 else 'uses'} left",
        person.extended and "extended",
    )
    return [part for part in parts if part]


def _asked(event: Event) -> bool:
    return event.actor not in (None, DOOR)


def _change(change: FieldChange) -> str:
    name, new = change.field.replace("_", " "), _value(change.new)
    return f"{name} {new}" if change.old is None else f"{name} {_value(change.old)} -> {new}"


def _value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "; ".join(map(str, value)) or "none"
    return "none" if value is None else str(value)


def _measures(measures: Measures) -> str:
    live = {True: "live", False: "not live", None: "liveness not judged"}[measures.live]
    score = "" if measures.score is None else f"score {measures.score:.2f}, "
    said = [f"{cue}: {verdict}" for cue, verdict in measures.cues.items() if verdict != "cannot tell"]
    live += f" [{', '.join(said)}]" if said else ""
    return f"{score}{live}, frames {measures.frames}, {measures.ms:.0f} ms"
