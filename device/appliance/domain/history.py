"""What a person has had and lost, and the ways in which a sheet may still name them."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import TypeVar

from appliance.domain.credential import card_key
from appliance.domain.person import History, Person, name_key, search_key
from appliance.domain.when import When

Value = TypeVar("Value")


def history_after(before: Person, after: Person) -> History:
    """Their history, with what this change takes from them."""
    known, start, end = before.history, before.valid_from, before.valid_until
    # An end that only moves later takes nothing, and a date that rolls on each night must not pile up.
    same_start = after.valid_from in (None, start) or _earlier_day(after.valid_from, start)
    same_end = after.valid_until in (None, end) or _earlier_day(end, after.valid_until)
    return History(
        names=_with_lost(known.names, [before.name], [after.name]),
        staff_ids=_with_lost(known.staff_ids, filter(None, [before.staff_id]), filter(None, [after.staff_id])),
        cards=_with_lost(known.cards, map(card_key, before.valid_cards), map(card_key, after.valid_cards)),
        groups=_with_lost(known.groups, before.groups, after.groups),
        no_group=known.no_group or bool(after.groups and not before.groups),
        starts=known.starts if same_start else _with_lost(known.starts, [start]),
        ends=known.ends if same_end else _with_lost(known.ends, [end]),
        factors=_with_lost(known.factors, [before.factors], [after.factors]),
        extended=known.extended or (before.extended and not after.extended),
        face=known.face or bool(before.spectra and not after.spectra),
    )


def has_lost_access(person: Person) -> bool:
    return person.suspended or person.history.model_copy(update={"names": (), "staff_ids": ()}) != History()


def name_clues(names: Iterable[str], staff_ids: Iterable[str | None]) -> set[str]:
    """The same for a name in any order, case, accents and punctuation, and for an ID without its zeros in front."""
    spelt = {f"name {' '.join(sorted(search_key(name).split())) or name_key(name)}" for name in names}
    return spelt | {f"ID {name_key(each).lstrip('0')}" for each in staff_ids if each}


def card_clues(names: Iterable[str], cards: Iterable[str]) -> set[str]:
    """Cards are handed on to new staff, so one counts only together with a word of the name."""
    words = {word for name in names for word in search_key(name).split() if len(word) > 1}
    return {f"card {key} {word}" for key in cards for word in words}


def clues_to(person: Person) -> set[str]:
    """All by which they are known now, or have been."""
    history, names = person.history, (person.name, *person.history.names)
    cards = (*history.cards, *(card_key(card.number) for card in person.cards))
    return name_clues(names, (person.staff_id, *history.staff_ids)) | card_clues(names, cards)


def clues_in(name: str, staff_id: str | None, cards: Iterable[str]) -> set[str]:
    """Those of a newcomer."""
    return name_clues([name], [staff_id]) | card_clues([name], map(card_key, cards))


def _with_lost(known: tuple[Value, ...], before: Iterable[Value], after: Iterable[Value] = ()) -> tuple[Value, ...]:
    kept = set(after)
    return tuple(dict.fromkeys((*known, *(each for each in before if each not in kept))))


def _earlier_day(one: When | None, other: When | None) -> bool:
    return one is not None and other is not None and _day(one) < _day(other)


def _day(when: When) -> date:
    return when.date() if isinstance(when, datetime) else when
