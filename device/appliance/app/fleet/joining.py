"""A site's own side of joining: what it has to bring, and the command that makes it a joined door."""

from dataclasses import dataclass

from appliance.app.door_orders import Lockdown
from appliance.app.fleet.commands import rename_own_door
from appliance.app.fleet.membership import Membership
from appliance.app.fleet.notes import read_note, write_note
from appliance.app.fleet.places import claim_number, withdraw
from appliance.app.fleet.rules import Rules
from appliance.app.fleet.travelling_face import TravellingFace, face_to_bring
from appliance.app.log.unheard import Unheard
from appliance.app.request import LocalCommand, Query
from appliance.app.retention import HEARD
from appliance.app.state import ROLE, SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import Permission
from appliance.domain.errors import Conflict, Cure
from appliance.domain.event import Event, EventKind, Named
from appliance.domain.person import Person
from appliance.store.access_record import changes_made
from appliance.store.log.filter import LogFilter
from appliance.store.people import is_nobody


@dataclass(frozen=True)
class Belongings:
    """What a site has before it joins."""

    membership: Membership | None
    claim: str  # Tells this site from every other, a copy of it included.
    changes: int
    rules: Rules
    people: list[Person]


class GetBelongings(Query[Belongings]):
    """The people and groups that this site would bring to a head."""

    action = "fleet.belongings"
    permission = Permission.MANAGE_SITE

    def run(self, state: SiteState) -> Belongings:
        store, database = state.store, state.store.database
        if state.role == "head":
            raise Conflict("this site is a head, and cannot join another")
        with database.reading():
            if damage := store.damage():
                raise Conflict(f"{damage}; restore a backup, or remove them, before joining")
            rules = read_note(database, "rules", Rules) or Rules.of(state.config)
            first = database.value("SELECT id FROM log WHERE door = ? ORDER BY sequence LIMIT 1", [store.log.door])
            claim = database.vault.digest("claim", f"{first} {database.path.stat().st_ino}".encode()).hex()
            return Belongings(Membership.load(database), claim, changes_made(database), rules, list(store.people))


class GetFaceToBring(Query[TravellingFace]):
    """One person's shots, with their crops and vectors."""

    action = "fleet.face_to_bring"
    permission = Permission.MANAGE_SITE

    user: int

    def run(self, state: SiteState) -> TravellingFace:
        return face_to_bring(state.store, self.user)


class JoinFleet(LocalCommand[None]):
    """Become a joined door. Everyone here is erased, and comes back from the head under the head's user number."""

    action = "fleet.join"
    permission = Permission.MANAGE_SITE

    membership: Membership
    numbers: dict[str, int]  # By id, for those of this site's people whom the head has.
    changes: int  # The count of this site's changes when its people were read.

    def run(self, transaction: Transaction) -> None:
        state, store, database = transaction.state, transaction.store, transaction.store.database
        before, name = Membership.load(database), self.membership.name
        if before and before.fleet == self.membership.fleet:
            joined_at = before.joined_at
            for number in store.people.numbers() if name != before.name else ():  # The board has moved.
                withdraw(transaction, number)
        else:
            if changes_made(database) != self.changes:
                raise Conflict("this site was changed while it was joining", Cure.LOOK_AGAIN)
            if store.people.ledger().highest:
                self._renumber(transaction)
            joined_at = store.log.end
            for note in ("rules", "position"):
                write_note(database, note, None)
            database.set(HEARD, "0")
            Unheard().save(database)
        self.membership.model_copy(update={"joined_at": joined_at}).save(database)
        database.set(ROLE, "door")
        rename_own_door(transaction, name)
        transaction.log(Event(kind=EventKind.FLEET, state="joined"))
        if state.lockdown.on:  # So that the head learns of it, and does not end it.
            Lockdown(on=True).run(transaction)

    def _renumber(self, transaction: Transaction) -> None:
        """The log's chain covers user numbers, so the log is written again, and says so if it was not whole."""
        store, database, log = transaction.store, transaction.store.database, transaction.store.log
        rows = [each for each in database.run("SELECT number, id FROM people") if not is_nobody(each[1])]
        numbers = {number: self.numbers[identity] for number, identity in rows if identity in self.numbers}
        faults, end = log.check().faults, log.end
        database.run("PRAGMA defer_foreign_keys = ON")
        for number, _ in rows:
            withdraw(transaction, number)
        for table in ("holdings", "people"):
            database.run(f"DELETE FROM {table}")
        for identity, number in sorted(self.numbers.items(), key=lambda each: each[1]):
            claim_number(database, number, identity)
        for event in log.search(LogFilter(before=end + 1), str):
            log.add(_renumbered(event, numbers))
        while log.drop_oldest(end):
            pass
        for fault in faults[:10]:
            transaction.log(Event(kind=EventKind.FLEET, state="the log had a fault before joining", message=fault))
        transaction.renumbered = True
        transaction.on_commit.append(store.pictures.drop_all)  # The keys that they were under are gone.


def _renumbered(event: Event, numbers: dict[int, int]) -> Event:
    """Someone whom the head does not have keeps their old number among the facts."""
    changes: dict[str, object] = {"nearest": numbers.get(event.nearest or 0)}
    for key, who in (("claimed", event.claimed), ("person", event.person)):
        changes[key] = Named(number=numbers[who.number], name="") if who and who.number in numbers else None
        if who and not changes[key]:
            changes["facts"] = event.facts | {"former_user": who.number}
    return event.model_copy(update=changes)
