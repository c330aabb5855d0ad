"""What has been taken away at a site, and so must not come back by accident."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from typing import Any

from appliance.app.bulk.differences import end_seconds, start_seconds
from appliance.app.bulk.sheet import Line
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.credential import card_key
from appliance.domain.history import card_clues, clues_in, name_clues
from appliance.domain.person import History, Person
from appliance.store.store import Store


class Withdrawn:
    """Knows who was removed, and what each person has had and lost."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def was_removed(self, line: Line) -> bool:
        return self._store.people.was_removed(line.name, line.staff_id, line.credentials.cards or ())

    def regained(self, before: Person, after: Person, zone: tzinfo | None) -> set[str]:
        """The columns in which `after` has something that `before` has not, and had earlier."""
        had = self.history(before, after.valid_cards)
        starts = start_seconds(after.valid_from, zone), start_seconds(before.valid_from, zone)
        ends = end_seconds(before.valid_until, zone), end_seconds(after.valid_until, zone)
        regained = {
            "card": any(card_key(card) in had.cards and not before.card(card) for card in after.valid_cards),
            # With no group, they have the hours of every group.
            "group": any(group in had.groups and group not in before.groups for group in after.groups)
            or (not after.groups and (had.no_group or not set(had.groups) <= set(before.groups))),
            "from": any(starts[0] <= start_seconds(each, zone) < starts[1] for each in had.starts),
            "until": any(ends[0] < end_seconds(each, zone) <= ends[1] for each in had.ends),
            "factors": after.factors in had.factors,
            "suspended": before.suspended and not after.suspended,
            "extended": had.extended,
            "face": had.face,
        }
        return {column for column, again in regained.items() if again}

    def history(self, person: Person, cards: Iterable[str] = ()) -> History:
        """With the changes from before records had a history, which only the log knows.

        It has cards as fingerprints, so only the `cards` in question can be told.
        """
        old: defaultdict[str, list[Any]] = defaultdict(list)
        for field, value in self._store.log.earlier_values(person.number):
            old[field] += (value or [None]) if isinstance(value, list) else [value]
        keys = [
            key for key in map(card_key, cards) if self._store.people.fingerprint(person.number, key) in old["cards"]
        ]
        known = person.history
        return History(
            cards=(*known.cards, *keys),
            groups=(*known.groups, *filter(None, old["groups"])),
            no_group=known.no_group or None in old["groups"],
            starts=(*known.starts, *old["valid_from"]),
            ends=(*known.ends, *old["valid_until"]),
            factors=(*known.factors, *old["factors"]),
            extended=known.extended or any(old["extended"]),
            face=known.face or any(old["face"]),
        )


class FormerOwners:
    """Finds the enrolled person whose withdrawn card or erased face a row would give to a newcomer much like them.

    A sheet does that when it still has their name or staff ID from before a change, or spells the name another way.
    """

    def __init__(self, people: Iterable[Person]) -> None:
        self._of_cards: dict[str, Person] = {}
        self._of_faces: dict[str, Person] = {}
        for person in people:
            history, names = person.history, (person.name, *person.history.names)
            if cards := [key for key in history.cards if key not in map(card_key, person.valid_cards)]:
                self._of_cards |= dict.fromkeys(card_clues(names, cards), person)
            if history.face and not person.spectra:
                self._of_faces |= dict.fromkeys(name_clues(names, (person.staff_id, *history.staff_ids)), person)

    def find(self, line: Line) -> Person | None:
        owners = (self._of_cards, self._of_faces if line.photo else {})
        clues = sorted(clues_in(line.name, line.staff_id, line.credentials.cards or ())) if any(owners) else []
        return next((each[clue] for each in owners for clue in clues if clue in each), None)


class GetWithdrawn(Query[Withdrawn]):
    """For the check of an import."""

    action = "people.withdrawn"
    permission = Permission.MANAGE_PEOPLE

    def run(self, state: SiteState) -> Withdrawn:
        return Withdrawn(state.store)
