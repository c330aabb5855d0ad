"""The head's people and rules as its doors should have them, kept in memory beside the database."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from appliance.app.fleet.roster import DoorEntry, Roster
from appliance.app.fleet.rules import Rules
from appliance.domain.errors import ApplianceError
from appliance.domain.person import History, Person
from appliance.fleet.effects import takes_away
from appliance.fleet.head.applied import Applied
from appliance.fleet.head.memos import Memo, MemoSeal, SiteMemo, stamp_now
from appliance.fleet.messages import ERASED, HALF, LEFT, RULES, Cursor
from appliance.store.access_record import Entry, shot_marks
from appliance.store.people import TOMBSTONE
from appliance.store.store import Store

_ROW = "SELECT id, salt, sealed FROM people LEFT JOIN records ON number = person WHERE number = ?"


@dataclass(frozen=True, slots=True)
class Listing:
    """One user number. There is no person if they are removed, or their record is damaged."""

    person: Person | None
    tag: str
    entry: Entry | None
    stamp: Cursor
    applied: tuple[str, ...] = ()


class Directory:
    """Says which tag each user number should have at each door, and makes the memo that goes with it."""

    def __init__(self, store: Store, roster: Roster) -> None:
        """`store` is a connection of its own."""
        self.store, self.seal, self._key = store, MemoSeal(roster), roster.derived("tag", "")
        self.listings: dict[int, Listing] = {}
        self.site = SiteMemo(rules=Rules(), lockdown=False, locked_down=(), removed=())
        self._site_stamp, self._site_tag = Cursor(), ""
        self._groups: dict[str, frozenset[str]] = {}  # By door.

    def refresh(self, numbers: Collection[int]) -> dict[int, bool]:
        """Read these again. Gives those that differ, each with whether that takes access away."""
        changed = {}
        with self.store.database.reading():
            stamp, applied = stamp_now(self.store), Applied.load(self.store.database).by_number()
            for number in numbers:
                old, new = self.listings.get(number), self._read(number, stamp, applied.get(number, ()))
                if old is None or old.tag != new.tag:
                    self.listings[number] = new
                    changed[number] = old is not None and _takes_away(old, new)
        return changed

    def follow(self, site: SiteMemo) -> None:
        self.site, self._groups = site, {}
        self._site_stamp, self._site_tag = stamp_now(self.store), self._hash(site.model_dump_json())

    @property
    def followed(self) -> bool:
        return bool(self._site_tag)

    def wanted(self, door: DoorEntry, number: int) -> str:
        if number == RULES:
            return self._site_tag
        listing = self.listings.get(number)
        if listing is None or listing.person is None:
            return listing.tag if listing else LEFT
        return listing.tag if door.everyone or not self.groups_at(door).isdisjoint(listing.person.groups) else LEFT

    def groups_at(self, door: DoorEntry) -> frozenset[str]:
        """Those that name it."""
        if door.name not in self._groups:
            self._groups[door.name] = frozenset(self.site.rules.at_door(door.name, everyone=False).groups)
        return self._groups[door.name]

    def memo(self, number: int) -> bytes:
        if number == RULES:
            return self.seal.seal(Memo(stamp=self._site_stamp, number=RULES, site=self.site))
        listing = self.listings.get(number) or Listing(None, LEFT, None, Cursor())
        number *= bool(listing.entry)
        return self.seal.seal(Memo(stamp=listing.stamp, number=number, entry=listing.entry, applied=listing.applied))

    def _read(self, number: int, stamp: Cursor, applied: tuple[str, ...]) -> Listing:
        with suppress(ApplianceError, ValueError):
            ((identity, salt, sealed),) = self.store.database.run(_ROW, [number])
            if salt == TOMBSTONE:
                return Listing(None, ERASED, Entry(id=identity, sealed=None), stamp)
            if person := self.store.people.by_number(number):
                shots = sorted(shot_marks(self.store.database, number).values())
                tag = self._hash(person.model_dump_json()) + (self._hash(" ".join(shots)) if person.spectra else "")
                entry = Entry(id=identity, sealed=sealed, shots=frozenset(shots))
                sent = person.model_copy(update={"consents": (), "history": History()})
                return Listing(sent, tag, entry, stamp, applied)
        return Listing(None, LEFT, None, stamp)

    def _hash(self, text: str) -> str:
        return hashlib.blake2b(text.encode(), key=self._key, digest_size=HALF // 2).hexdigest()


def _takes_away(old: Listing, new: Listing) -> bool:
    if not (old.person and new.person and old.entry and new.entry):
        return True
    return takes_away(old.person, new.person) or not old.entry.shots <= new.entry.shots
