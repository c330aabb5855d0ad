"""Searching the log. Use a store of your own, from `site.store()`, so that the door never waits on a search."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import chain

from appliance.domain.person import name_key
from appliance.store.audit import Details
from appliance.store.store import Store
from appliance.tables import csv_lines


@dataclass(frozen=True)
class Filter:
    """What is left out lets everything through."""

    person: str | None = None  # Recognised or claimed. An unknown name is an error.
    event: str | None = None
    granted: bool | None = None  # Either value leaves only decisions.
    since: datetime | None = None
    until: datetime | None = None  # Not included.
    text: str | None = None  # Part of a name, a kind of event, a reason or another detail, in any case.
    count: int | None = None  # Only this many of the newest.
    before: int | None = None  # A sequence. The next page is before the first entry of this one.


@dataclass(frozen=True)
class NamedEntry:
    sequence: int
    time: datetime  # In the system's zone.
    event: str
    person: str | None
    claimed: str | None
    details: Details

    @property
    def fields(self) -> dict[str, object]:
        return {"event": self.event, "person": self.person, "claimed": self.claimed, **self.details}

    def as_json(self) -> dict[str, object]:
        return self.fields | {"sequence": self.sequence, "time": self.time.isoformat(timespec="milliseconds")}


def search(store: Store, wanted: Filter) -> Iterator[NamedEntry]:
    """Oldest first. The entries are read as they are asked for, so keep the store open."""
    condition, values = _condition(store, wanted)
    span = store.log.span
    if wanted.before is not None:
        span = range(span.start, max(0, min(span.stop, wanted.before)))
    if wanted.count:
        span = range(store.log.start_of_newest(wanted.count, condition, values, span), span.stop)

    @cache
    def name(number: int | None) -> str | None:
        person = store.people.by_number(number)
        return None if number is None else person.name if person else f"(removed user {number})"

    return (
        NamedEntry(
            entry.sequence,
            datetime.fromtimestamp(entry.time).astimezone(),
            entry.event,
            name(entry.person),
            name(entry.claimed),
            entry.details,
        )
        for entry in store.log.entries(condition, values, span)
    )


def as_csv(entries: Iterable[NamedEntry]) -> Iterator[str]:
    """Line by line, with the line ends."""
    header = ("sequence", "time", "event", "person", "claimed", "granted", "reason", "details")
    return csv_lines(chain([header], map(_cells, entries)))


def _cells(entry: NamedEntry) -> tuple[object, ...]:
    rest = dict(entry.details)
    granted, reason = rest.pop("granted", None), rest.pop("reason", None)
    return (
        entry.sequence,
        entry.time.isoformat(timespec="milliseconds"),
        entry.event,
        entry.person,
        entry.claimed,
        None if granted is None else "yes" if granted else "no",
        reason,
        json.dumps(rest) if rest else None,
    )


def _condition(store: Store, wanted: Filter) -> tuple[str, list[object]]:
    terms: dict[str, list[object]] = {"1": []}
    if wanted.person:
        terms["? IN (person, claimed)"] = [store.people.named(wanted.person).number]
    if wanted.event:
        terms["event = ?"] = [_storable(wanted.event).lower()]
    if wanted.granted is not None:
        terms["event = 'decision' AND instr(details, ?)"] = [json.dumps({"granted": wanted.granted})[1:-1]]
    if wanted.since:
        terms["time >= ?"] = [wanted.since.timestamp()]
    if wanted.until:
        terms["time < ?"] = [wanted.until.timestamp()]
    if text := _storable(wanted.text or ""):
        part = name_key(text)
        numbers = ", ".join(str(person.number) for person in store.people if part in name_key(person.name))
        # Only values are searched: every decision has the keys "granted" and "live".
        in_details = (
            "details LIKE ? ESCAPE '!' AND json_valid(details) AND "
            "EXISTS (SELECT 1 FROM json_tree(details) WHERE type = 'text' AND atom LIKE ? ESCAPE '!')"
        )
        outcome = {"granted": '"granted": true', "denied": '"granted": false'}.get(part)
        named = f"person IN ({numbers}) OR claimed IN ({numbers})"
        terms[f"({named} OR event LIKE ? ESCAPE '!' OR instr(details, ?) OR {in_details})"] = [
            _pattern(text),
            outcome,
            _pattern(json.dumps(text)[1:-1]),
            _pattern(text),
        ]
    return " AND ".join(terms), list(chain.from_iterable(terms.values()))


def _storable(typed: str) -> str:
    return typed.strip().encode(errors="replace").decode()


def _pattern(text: str) -> str:
    return "%" + "".join(f"!{letter}" if letter in "!%_" else letter for letter in text) + "%"
