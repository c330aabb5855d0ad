"""How a person differs after a row, and which of the differences widen their access."""

from datetime import datetime, time, timedelta, tzinfo
from math import inf

from appliance.app.bulk.report import Change
from appliance.domain.person import Person
from appliance.domain.when import When, in_words


def values_of(person: Person) -> dict[str, str | None]:
    """By column, in words."""
    return {
        "name": person.name,
        "staff_id": person.staff_id,
        "card": "; ".join(person.valid_cards) or None,
        "group": "; ".join(person.groups) or None,
        "from": in_words(person.valid_from) if person.valid_from else None,
        "until": in_words(person.valid_until) if person.valid_until else None,
        "factors": person.factors,
        "suspended": "yes" if person.suspended else "no",
        "extended": "yes" if person.extended else "no",
        "face": "enrolled" if person.spectra else None,
    }


def differences(before: Person, after: Person, zone: tzinfo | None) -> list[Change]:
    old, widened = values_of(before), _widened(before, after, zone)
    return [
        Change(field, old[field], new, field in widened)
        for field, new in values_of(after).items()
        if new != old[field] or field in widened
    ]


def start_seconds(start: When | None, zone: tzinfo | None) -> float:
    return _seconds(start, zone) if start else -inf


def end_seconds(end: When | None, zone: tzinfo | None) -> float:
    return _seconds(end, zone, days_later=1) if end else inf


def _widened(before: Person, after: Person, zone: tzinfo | None) -> set[str]:
    widens = {
        "card": not all(map(before.card, after.valid_cards)),
        # With no group, any time will do.
        "group": bool(before.groups) and (not after.groups or not set(after.groups) <= set(before.groups)),
        "from": start_seconds(after.valid_from, zone) < start_seconds(before.valid_from, zone),
        "until": end_seconds(after.valid_until, zone) > end_seconds(before.valid_until, zone),
        "factors": after.factors not in (before.factors, "credential+face"),
        "suspended": before.suspended and not after.suspended,
        "extended": after.extended and not before.extended,
        "face": bool(after.spectra) and not before.spectra,
    }
    return {field for field, wider in widens.items() if wider}


def _seconds(when: When, zone: tzinfo | None, days_later: int = 0) -> float:
    moment = when if isinstance(when, datetime) else datetime.combine(when + timedelta(days_later), time(), zone)
    return moment.timestamp()
