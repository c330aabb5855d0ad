"""A door's copy of its people and rules, and how deliveries change it."""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from pydantic import ValidationError

from appliance.app.door_orders import Lockdown
from appliance.app.fleet.membership import Membership
from appliance.app.fleet.notes import read_note, write_note
from appliance.app.fleet.places import claim_number, id_of, withdraw
from appliance.app.fleet.rules import Rules
from appliance.app.log.unheard import HEAD, Unheard
from appliance.app.retention import HEARD
from appliance.app.running_door import RunningDoor
from appliance.app.transaction import Transaction
from appliance.app.writer import SiteWriter
from appliance.domain.checked import Checked
from appliance.domain.errors import StoreFailed
from appliance.domain.event import Event, EventKind
from appliance.domain.person import Person
from appliance.fleet import effects
from appliance.fleet.door.holdings import checked_tags, save_holding
from appliance.fleet.door.log_reader import own_events
from appliance.fleet.messages import HALF, RULES, UNKNOWN, Delivery, digest, mark
from appliance.store.access_record import changes_made, set_changes_made
from appliance.store.store import Store

# Cards wait while people are changed, so a transaction ends after so many, or on a slow or busy board so long.
BATCH, TRANSACTION_SECONDS = 20, 0.005


class Position(Checked):
    """The session in force, and the highest serial that has been taken in it. Nothing lower is ever taken again."""

    session: str = ""
    serial: int = 0


class Replica:
    """Applies the head's deliveries, and knows the tag of everything that the door holds."""

    def __init__(self, writer: SiteWriter, membership: Membership, door: RunningDoor | None) -> None:
        self._writer, self._membership, self._door = writer, membership, door
        self.tags: dict[int, str] = {}
        self.digest = 0
        self.bundle = ""
        self.position = Position()
        self.faceless: set[int] = set()  # Those who have a face at the head, and none here.
        self.unreadable: set[int] = set()
        self.crops_arrived = False

    def load(self) -> None:
        """It reads everyone, on a connection of its own."""
        with self._writer.inspecting() as store:
            bundle, tags = store.bundle, checked_tags(store)
            self.position = read_note(store.database, "position", Position) or Position()
            if any(_sequence_of(store, each) is None for each in Unheard.load(store.database).events):
                self.position = Position()  # That session's deliveries tell how far the head had read the lost log.
            self.crops_arrived = bool(store.faces.holders_of_crops())
        self.bundle, self.tags, self.digest = bundle, tags, digest(tags)

    def begin_session(self) -> None:
        position = Position(session=os.urandom(8).hex())
        # A door that can store nothing must still hear of a lockdown.
        with suppress(StoreFailed), self._writer.transaction() as transaction:
            write_note(transaction.store.database, "position", position)
            _follow_unheard(transaction.store, 0)
        self.position = position

    def apply(self, deliveries: Sequence[Delivery], serial: int) -> Collection[int]:
        """The first of them, for as long as a card may wait. Gives their numbers.

        `serial` is the highest that has arrived, whether or not it is among these.
        """
        position, tags = Position(session=self.position.session, serial=serial), dict[int, str]()
        if deliveries[0].lockdown:
            with self._writer.locked() as state:
                Lockdown(on=True).prepare(state, self._door)  # In force even if nothing can be stored.
        with self._writer.transaction(HEAD) as transaction:
            database, until = transaction.store.database, time.monotonic() + TRANSACTION_SECONDS
            _follow_unheard(transaction.store, deliveries[0].heard)
            for each in deliveries[:BATCH]:
                if each.number == RULES:
                    tags[RULES] = self._take_rules(transaction, each)
                else:
                    tags[each.number] = self._take_person(transaction, each, self._person_in(each))
                if time.monotonic() > until:
                    break
            write_note(database, "position", position)
            set_changes_made(database, changes_made(database) + bool(transaction.touched))
        self.position = position
        for number, tag in tags.items():
            self.digest ^= mark(number, self.tags.get(number)) ^ mark(number, tag)
            self.tags[number] = tag
        return tags.keys()

    def note_heard(self, sequence: int) -> None:
        with self._writer.transaction() as transaction:
            _follow_unheard(transaction.store, sequence)
            transaction.store.database.set(HEARD, str(sequence))

    def erase_everyone(self) -> None:
        """For a door that its head removes."""
        with self._writer.transaction(HEAD) as transaction:
            for number in transaction.store.people.numbers():
                withdraw(transaction, number)
            transaction.store.database.run("DELETE FROM holdings")
            self._membership.model_copy(update={"removed": True}).save(transaction.store.database)
            write_note(transaction.store.database, "position", None)
            transaction.log(Event(kind=EventKind.FLEET, state="removed by the head"))
        self.tags, self.digest, self.position = {}, 0, Position()
        self._writer.tidy_up()

    def _person_in(self, delivery: Delivery) -> Person | None:
        """A record with terms that this release does not know might be narrower than it seems, so it admits nobody."""
        self.unreadable.discard(delivery.number)
        try:
            return None if delivery.person is None else Person.model_validate(delivery.person)
        except ValidationError:
            self.unreadable.add(delivery.number)
            return None

    def _take_rules(self, transaction: Transaction, delivery: Delivery) -> str:
        database, lockdown = transaction.store.database, transaction.state.lockdown
        before = None
        with suppress(StoreFailed):
            before = read_note(database, "rules", Rules)
        if delivery.rules != before:
            write_note(database, "rules", delivery.rules)
            transaction.log(Event(kind=EventKind.FLEET, state="new rules"))
        if delivery.lockdown != lockdown.in_database and (
            delivery.lockdown or not self._begun_here(transaction, delivery)
        ):
            Lockdown(on=delivery.lockdown).run(transaction)
        save_holding(transaction.store, RULES, delivery.tag, 0, delivery.memo)
        return delivery.tag

    def _begun_here(self, transaction: Transaction, delivery: Delivery) -> bool:
        """Whether a lockdown has been begun here that the head had not heard of."""
        unheard = own_events(transaction.store, "event = 'lockdown'", self._heard(delivery))
        return any(each.state == "on" and each.actor != HEAD for each in unheard)

    def _take_person(self, transaction: Transaction, delivery: Delivery, person: Person | None) -> str:
        """Gives the tag that the door now has for them."""
        store, number, tag = transaction.store, delivery.number, delivery.tag
        self.faceless -= {number} if person is None or delivery.face or not person.spectra else set()
        if person:
            for event in own_events(store, f"(person = {number:d} OR claimed = {number:d})", self._heard(delivery)):
                person = effects.after(person, event) if person and effects.concerned(event) == number else person
        here = store.people.or_placeholder(number)
        if here and (person is None or person.id != id_of(store.database, number) or store.people.is_damaged(number)):
            withdraw(transaction, number)
            here = None
        if person is None:
            save_holding(store, number, tag, 0, delivery.memo)
            return tag
        if here is None:
            claim_number(store.database, number, person.id, with_key=True)
        if delivery.face and delivery.face.bundle == store.bundle:
            delivery.face.store_in(store, number)
            self.crops_arrived |= any(each.crop for each in delivery.face.shots)
            self.faceless |= set() if delivery.face.shots else {number}
        elif not (here and person.spectra and self.tags.get(number, "")[HALF:] == tag[HALF:]):
            store.faces.drop_face(number)
            tag = tag[:HALF] + UNKNOWN * bool(person.spectra)
        # The revision counts this door's own changes too, by which its restore tells the later of two copies.
        revision = max(person.revision, here.revision + 1 if here else 0)
        spectra = person.spectra if store.faces.count_shots(number) else ()
        _take_cards(transaction, person)
        store.people.save(person.model_copy(update={"revision": revision, "spectra": spectra}), unique=False)
        save_holding(store, number, tag, revision, delivery.memo)
        transaction.touched.add(number)
        transaction.erased |= here is not None
        return tag

    def _heard(self, delivery: Delivery) -> int:
        return max(delivery.heard, self._membership.joined_at)


def _follow_unheard(store: Store, heard: int) -> None:
    """Forget what the head has heard, and log again what the log has lost, under the ids that the head may know."""
    database, left = store.database, []
    kept = Unheard.load(database)
    for event in kept.events:
        if (sequence := _sequence_of(store, event)) is None:
            if event.person and id_of(database, number := event.person.number) != kept.ids[number]:
                claim_number(database, number, kept.ids[number])  # They had come after the backup.
            store.log.add(event.model_copy(update={"door": store.log.door}))
        if sequence is None or sequence > heard:
            left.append(event)
    if len(left) < len(kept.events):
        kept.model_copy(update={"events": tuple(left)}).save(database)


def _sequence_of(store: Store, event: Event) -> int | None:
    """The last term lets SQLite use the index that only heads and their doors fill."""
    found: int | None = store.database.value("SELECT sequence FROM log WHERE id = ? AND door != 'door'", [event.id])
    return found


def _take_cards(transaction: Transaction, person: Person) -> None:
    """From whoever had them before, and whose own record is still on its way."""
    people = transaction.store.people
    for card in person.cards:
        holder = None
        with suppress(StoreFailed):
            holder = people.by_card(card.number)
        if holder and holder.number != person.number:
            cards = tuple(each for each in holder.cards if each != holder.card(card.number))
            people.save(holder.model_copy(update={"cards": cards, "revision": holder.revision + 1}), unique=False)
            transaction.touched.add(holder.number)
        people.release_card(card.number)
