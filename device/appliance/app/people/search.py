"""Searching and filtering people."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pydantic import Field

from appliance.app.clock import wall_time
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.credential import card_key
from appliance.domain.errors import ApplianceError, Cure, NotFound
from appliance.domain.person import Person, search_key
from appliance.domain.when import has_ended
from appliance.store.people_index import IndexEntry, roll_of

PAGE_SIZE = 50
LARGEST_PAGE = 500
LONGEST_SEARCH = 300
_USER = re.compile("(?:user:? ?|#)?([0-9]{1,12})", re.IGNORECASE)


class PeopleFilter(Checked):
    """The conditions that a person must all meet. One that is left out lets everyone through."""

    # Parts of a name or a staff ID in any order, case and accents; or a card in any spelling; or a user number.
    text: str = ""
    group: str | None = None
    suspended: bool | None = None
    expired: bool | None = None
    visitor: bool | None = None

    @property
    def narrows(self) -> bool:
        return bool(self.model_dump(include=set(PeopleFilter.model_fields), exclude_defaults=True))

    def select(self, entries: Iterable[IndexEntry], state: SiteState) -> list[IndexEntry]:
        """In their order, but with the holder of a card, user number or staff ID first."""
        if len(self.text) > LONGEST_SEARCH:
            raise ApplianceError(f"a search has at most {LONGEST_SEARCH} characters", field="text")
        found = list(entries)
        if self.group is not None:
            group = self._known_group({*state.config.groups, *(name for each in found for name in each.groups)})
            found = [each for each in found if group in each.groups]
        if self.suspended is not None:
            found = [each for each in found if each.suspended == self.suspended]
        if self.visitor is not None:
            found = [each for each in found if each.visitor == self.visitor]
        if self.expired is not None:
            now = wall_time(state.config.time)
            found = [
                each for each in found if bool(each.valid_until and has_ended(each.valid_until, now)) == self.expired
            ]
        return _matching(found, self.text.strip()) if self.text.strip() else found

    def _known_group(self, known: set[str]) -> str:
        for group in (self.group or "", *sorted(known)):
            if group in known and group.casefold() == (self.group or "").strip().casefold():
                return group
        raise NotFound(f"there is no group {(self.group or '')[:60]!r}", Cure.ADD_GROUP, "group")


class PeoplePage(Checked):
    """One page of a search."""

    people: tuple[Person, ...]
    count: int  # Of all who match, on any page.
    damaged: tuple[int, ...]  # The user numbers of those whom no search finds, since their record cannot be read.


class SearchPeople(Query[PeoplePage], PeopleFilter):
    """One page of the people who match, by name."""

    action = "people.search"
    permission = Permission.VIEW

    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=PAGE_SIZE, ge=1, le=LARGEST_PAGE)

    def run(self, state: SiteState) -> PeoplePage:
        roll = roll_of(state.store)
        found = self.select(roll.entries, state)
        people = (state.store.people.or_placeholder(each.number) for each in found[self.offset :][: self.limit])
        return PeoplePage(people=tuple(filter(None, people)), count=len(found), damaged=tuple(roll.damaged))


def _matching(entries: list[IndexEntry], text: str) -> list[IndexEntry]:
    key, cards, user = search_key(text), _cards_meant(text), _USER.fullmatch(text)
    number, words = int(user[1]) if user else None, key.split() or [text]
    exact, partial = [], []
    for each in entries:
        if each.number == number or not cards.isdisjoint(each.cards) or (key and each.staff_id == key):
            exact.append(each)
        elif all(word in each.name or word in each.staff_id for word in words):
            partial.append(each)
    return exact + partial


def _cards_meant(text: str) -> set[str]:
    """What is printed on a card does not tell how many bits it has."""
    cards = set()
    for length in ("", "/35", "/37"):
        with suppress(ApplianceError):
            cards.add(card_key(text + length))
    return cards
