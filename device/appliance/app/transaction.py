"""What a command works with: the store in one transaction, and the ways to change people that get logged."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from appliance.app.state import SiteState
from appliance.domain.credential import card_key
from appliance.domain.event import AnyReason, Event, EventKind, FieldChange, Named
from appliance.domain.history import history_after
from appliance.domain.person import Person, clean_name
from appliance.domain.when import exact
from appliance.store.access_record import AccessRecord
from appliance.store.store import Store


@dataclass
class Transaction:
    """One actor's change to the site. It notes what the writer must do once the change is committed."""

    state: SiteState
    actor: str
    events: list[Event] = field(default_factory=list)  # To publish.
    touched: set[int] = field(default_factory=set)  # User numbers to refresh in memory.
    records_only: set[int] = field(default_factory=set)  # Those of them with no pass and the same face, who need none.
    roll_changed: bool = False  # Someone was added or removed, so the ledger is out of date.
    erased: bool = False  # Old pages of the database may hold what was erased.
    renumbered: bool = False  # User numbers have other holders now, so the access record is of no more use.
    renamed: str | None = None  # The new name of the site's own door, which the log takes at the commit.
    on_commit: list[Callable[[], None]] = field(default_factory=list)  # To run before anyone is told.
    afterwards: list[Callable[[], object]] = field(default_factory=list)  # To run once the lock is free again.

    @property
    def store(self) -> Store:
        return self.state.store

    def log(self, event: Event) -> None:
        event = event.model_copy(update={"actor": self.actor, "door": self.renamed or self.store.log.door})
        self.store.log.add(event)
        self.events.append(event)

    def newcomer(self, name: str) -> Person:
        """With an id and a user number of their own. They exist once they are saved."""
        identity, number = self.store.people.reserve()
        self.roll_changed = True
        return Person(id=identity, number=number, name=clean_name(name), factors="face", consents=())

    def save(self, before: Person, after: Person, kind: EventKind, *more: FieldChange) -> Person:
        """Store a person's next revision, and log how it differs. Without a difference, nothing happens."""
        if after == before and not more:
            return before
        after = self.revise(before, after)
        old, new = self._loggable(before), self._loggable(after)
        if before.pin and after.pin and before.pin.hash != after.pin.hash:
            new["pin"] = "set anew"
        changes = [
            FieldChange(field=key, old=old[key] if before.revision else None, new=new[key])
            for key in new
            if old[key] != new[key] or (new[key] and not before.revision)
        ]
        self.log(Event(kind=kind, person=named(after), changes=(*changes, *more)))
        return after

    def revise(self, before: Person, after: Person) -> Person:
        """Store a person's next revision. The caller logs why."""
        history = history_after(before, after) if before.revision else after.history
        after = after.model_copy(update={"revision": before.revision + 1, "history": history})
        if not after.spectra:
            self.store.faces.drop_face(after.number)
        self.store.people.save(after)
        self.touched.add(after.number)
        self.erased |= before.revision > 0
        return after

    def drop_face(self, number: int) -> None:
        """For someone whose record is damaged, and so cannot be revised."""
        self.store.faces.drop_face(number)
        self.touched.add(number)
        self.erased = True

    def remove(self, person: Person, reason: AnyReason | None = None) -> None:
        if self.store.people.is_damaged(person.number):
            self._remember_damaged(person.number)
        self.store.people.remove(person.number)
        self.log(Event(kind=EventKind.REMOVED, person=named(person), reason=reason))
        self.touched.add(person.number)
        self.roll_changed = self.erased = True

    def _remember_damaged(self, number: int) -> None:
        """Who they were can still be told, until their salt and their handles go."""
        people, vault = self.store.people, self.store.database.vault
        entry = AccessRecord(self.state.site.access_path, vault).read().entries.get(number)
        if person := entry and entry.person(vault, people.salt(number)):
            people.remember_removal(person)
        else:
            people.remember_handles(number)

    def _loggable(self, person: Person) -> dict[str, JsonValue]:
        def mark(value: str) -> str:
            return self.store.people.fingerprint(person.number, value)

        return {
            "name": mark(person.name),
            "staff_id": person.staff_id and mark(person.staff_id),
            "factors": person.factors,
            "cards": [mark(card_key(card)) for card in person.valid_cards],
            "lost_cards": [mark(card_key(card)) for card in person.lost_cards],
            "pin": "set" if person.pin else None,
            "face": list(person.spectra),
            "groups": list(person.groups),
            "valid_from": exact(person.valid_from) if person.valid_from else None,
            "valid_until": exact(person.valid_until) if person.valid_until else None,
            "suspended": person.suspended,
            "extended": person.extended,
            "visitor": bool(person.visitor),
            "uses": person.visitor.uses_left if person.visitor else None,
        }


def named(person: Person) -> Named:
    return Named(number=person.number, name=person.name)
