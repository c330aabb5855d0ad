"""Whom each row of a sheet is about. A row that might be either of two people is an error, and never a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from appliance.app.bulk.sheet import Line
from appliance.domain.credential import card_key
from appliance.domain.errors import Conflict, NotFound
from appliance.domain.person import Person, first_name_first, name_key


class Matcher:
    """Finds a row's person: by staff ID where it has a known one, and otherwise by name."""

    def __init__(self, people: Iterable[Person], lines: Sequence[Line]) -> None:
        self._called: defaultdict[str, list[Person]] = defaultdict(list)
        self._by_staff_id: defaultdict[str, list[Person]] = defaultdict(list)
        for person in people:
            self._called[first_name_first(person.name)].append(person)
            if person.staff_id:
                self._by_staff_id[_without_zeros(person.staff_id)].append(person)
        # The rows of each name that no staff ID ties to anyone.
        self._untied: defaultdict[str, list[Line]] = defaultdict(list)
        for line in lines:
            if line.name and not self._holder(line):
                self._untied[first_name_first(line.name)].append(line)

    def match(self, line: Line) -> Person | None:
        """None for a newcomer."""
        if holder := self._holder(line):
            if line.name and _words(line.name).isdisjoint(_words(holder.name)):  # The ID may have been reissued.
                raise Conflict(f"the staff ID {line.staff_id!r} belongs to {holder.label}, who has another name")
            return holder
        if not line.name:
            raise NotFound(f"nobody has the staff ID {line.staff_id!r}, and the row has no name")
        namesakes = self._called[first_name_first(line.name)]
        namesakes = [each for each in namesakes if name_key(each.name) == name_key(line.name)] or namesakes
        without_id = next((each for each in namesakes if not each.staff_id), None)
        if line.staff_id:
            return without_id if without_id and self._takes_id(line, without_id) else None
        if without_id or not namesakes:
            return without_id
        if len(namesakes) > 1:
            raise Conflict(f"{len(namesakes)} people are called {line.name!r}; give the row a staff ID")
        if _has_other_cards(line, namesakes[0]):
            raise Conflict(f"{namesakes[0].label} has another card, so this may be a namesake; give the row a staff ID")
        return namesakes[0]

    def _holder(self, line: Line) -> Person | None:
        """A spreadsheet drops the zeros in front of an ID, so 7 is also 007 if the names share a word."""
        if not line.staff_id:
            return None
        alike, key = self._by_staff_id.get(_without_zeros(line.staff_id), []), name_key(line.staff_id)
        exactly = [each for each in alike if name_key(each.staff_id or "") == key]
        named = [each for each in alike if not line.name or _words(each.name) & _words(line.name)]
        return exactly[0] if exactly else named[0] if len(named) == 1 else None

    def _takes_id(self, line: Line, person: Person) -> bool:
        """Whether a row with an unknown staff ID is about its namesake who has none."""
        rivals = [each for each in self._untied[first_name_first(line.name)] if each is not line]
        if any(not each.staff_id for each in rivals):
            return False
        if _shares_card(line, person):
            return True
        if any(_shares_card(each, person) for each in rivals):
            return False
        if rivals or _has_other_cards(line, person):
            raise Conflict(f"this may be {person.label} or a namesake; give that person their staff ID first")
        return True


def renames(line: Line, person: Person) -> bool:
    """A row that only leaves a part of the name out does not."""
    known = first_name_first(person.name).split()
    return bool(line.name) and not set(first_name_first(line.name).split()) <= set(known)


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w{2,}", name_key(name))) | {first_name_first(name)}


def _without_zeros(staff_id: str) -> str:
    return name_key(staff_id).lstrip("0")


def _shares_card(line: Line, person: Person) -> bool:
    held = {card_key(card.number) for card in person.cards}
    return not held.isdisjoint(map(card_key, line.credentials.cards or ()))


def _has_other_cards(line: Line, person: Person) -> bool:
    return bool(line.credentials.cards and person.valid_cards) and not _shares_card(line, person)
