"""What a search needs to know of everyone. Records are encrypted, so this is kept in memory, and never on disk."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from appliance.domain.credential import card_key
from appliance.domain.errors import StoreFailed
from appliance.domain.person import Person, search_key
from appliance.domain.when import When
from appliance.store.store import Store


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """The little of one person that searches and filters look at."""

    number: int
    name: str  # As `search_key` gives it, like the staff ID.
    staff_id: str
    cards: tuple[str, ...]  # As `card_key` gives them, lost ones included.
    groups: tuple[str, ...]
    valid_until: When | None
    suspended: bool
    visitor: bool

    @classmethod
    def of(cls, person: Person) -> "IndexEntry":
        return cls(
            number=person.number,
            name=search_key(person.name),
            staff_id=search_key(person.staff_id or ""),
            cards=tuple(card_key(card.number) for card in person.cards),
            groups=person.groups,
            valid_until=person.valid_until,
            suspended=person.suspended,
            visitor=bool(person.visitor),
        )


@dataclass(frozen=True)
class Roll:
    """Everyone on a site at one moment."""

    entries: list[IndexEntry]  # By name.
    damaged: list[int]  # The user numbers of those whose record cannot be read.


class PeopleIndex:
    """Follows one site's people, whoever changes them. It decrypts only the records whose bytes have changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._marks: dict[int, int] = {}
        self._entries: dict[int, IndexEntry] = {}
        self._roll = Roll([], [])

    @property
    def in_use(self) -> bool:
        return bool(self._marks)

    def current(self, store: Store) -> Roll:
        with self._lock:
            marks = store.people.marks()
            if marks != self._marks or self._roll.damaged:  # What could not be read is tried again.
                entries = {}
                for number, mark in marks.items():
                    kept = self._entries.get(number) if self._marks.get(number) == mark else None
                    if entry := kept or _read(store, number):
                        entries[number] = entry
                damaged = list(filter(store.people.is_damaged, sorted(marks.keys() - entries.keys())))
                self._roll = Roll(sorted(entries.values(), key=lambda each: each.name), damaged)
                self._entries, self._marks = entries, marks
            return self._roll


def roll_of(store: Store) -> Roll:
    """From this process's index of the site, which is brought up to date first."""
    return _index_of(store.database.path).current(store)


def name_keys(store: Store) -> list[tuple[int, str]]:
    """By user number, as `search_key` gives them. A process that keeps no index reads the names alone."""
    if _index_of(store.database.path).in_use:
        return [(each.number, each.name) for each in roll_of(store).entries]
    return [(number, search_key(name)) for number, name in store.people.names()]


@lru_cache(maxsize=1)
def _index_of(database: Path) -> PeopleIndex:
    return PeopleIndex()


def _read(store: Store, number: int) -> IndexEntry | None:
    with suppress(StoreFailed):
        if person := store.people.by_number(number):
            return IndexEntry.of(person)
    return None
