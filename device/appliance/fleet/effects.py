"""How a door's events bear on people, and what counts as taking access away. None of this does any I/O."""

from datetime import UTC, date, datetime, time

from appliance.access.backoff import MOST_PIN_GUESSES
from appliance.domain.credential import IssuedCard
from appliance.domain.event import Event, EventKind
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.domain.when import When


def concerned(event: Event) -> int | None:
    """The user number of the one person on whom this event may have an effect."""
    if event.kind == EventKind.DECISION and event.reason == Reason.WRONG_PIN:
        return event.claimed.number if event.claimed else None
    acts = event.kind == EventKind.CHANGED or (event.kind == EventKind.DECISION and event.granted)
    return event.person.number if acts and event.person else None


def after(person: Person, event: Event) -> Person | None:
    """The person whom the event concerns, once it has happened. None for a pass that is used up. It never widens."""
    if event.kind == EventKind.CHANGED:
        suspended = any(change.field == "suspended" and change.new is True for change in event.changes)
        return person.model_copy(update={"suspended": person.suspended or suspended})
    if event.reason == Reason.WRONG_PIN:
        times = event.facts.get("times")
        return with_guesses(person, guesses(person) + (max(times, 1) if isinstance(times, int) else 1))
    if person.visitor is None or person.visitor.uses_left is None:
        return person
    return _with_uses(person, person.visitor.uses_left - 1) if person.visitor.uses_left > 1 else None


def is_right_pin(event: Event) -> bool:
    return event.kind == EventKind.CHANGED and any(change.field == "wrong_guesses" for change in event.changes)


def guesses(person: Person) -> int:
    return person.pin.wrong_guesses if person.pin else 0


def with_guesses(person: Person, count: int) -> Person:
    pin = person.pin and person.pin.model_copy(update={"wrong_guesses": max(0, min(count, MOST_PIN_GUESSES))})
    return person.model_copy(update={"pin": pin})


def takes_away(old: Person, new: Person) -> bool:
    return narrower(old, new) != old


def narrower(person: Person, other: Person) -> Person:
    """The first, with only the access that the second has too. Where that cannot be stated, they are suspended."""
    groups = tuple(each for each in person.groups if each in other.groups)
    same_pin = person.pin and other.pin and person.pin.hash == other.pin.hash
    changes = {
        "groups": groups or person.groups,
        "suspended": person.suspended or other.suspended or bool(not groups and (person.groups or other.groups)),
        "factors": person.factors if person.factors == other.factors else "credential+face",
        "cards": tuple(
            IssuedCard(number=card.number, lost=card.lost or bool(theirs and theirs.lost))
            for card in person.cards
            if (theirs := other.card(card.number)) or card.lost
        ),
        "pin": person.pin if same_pin else None,
        "valid_from": max(filter(None, (person.valid_from, other.valid_from)), key=_start, default=None),
        "valid_until": min(filter(None, (person.valid_until, other.valid_until)), key=_end, default=None),
        "extended": person.extended and other.extended,
    }
    result = with_guesses(person.model_copy(update=changes), max(guesses(person), guesses(other)))
    uses = [each.visitor.uses_left for each in (person, other) if each.visitor and each.visitor.uses_left is not None]
    return _with_uses(result, min(uses)) if uses else result


def _with_uses(person: Person, uses: int) -> Person:
    visitor = person.visitor and person.visitor.model_copy(update={"uses_left": uses})
    return person.model_copy(update={"visitor": visitor})


def _start(when: When) -> datetime:
    return _moment(when, time.min)


def _end(when: When) -> datetime:
    return _moment(when, time.max)


def _moment(when: date, clock: time) -> datetime:
    return when.astimezone(UTC) if isinstance(when, datetime) else datetime.combine(when, clock).astimezone(UTC)
