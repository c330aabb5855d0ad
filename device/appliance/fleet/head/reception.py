"""Receiving a site that has a code: checking the code, taking its people, and giving it its key."""

import hashlib
import re
import time
from collections.abc import Callable, Iterator, Sequence

from appliance.app.fleet.commands import door_event, erase_door
from appliance.app.fleet.places import claim_number
from appliance.app.fleet.roster import DoorEntry, Roster
from appliance.app.fleet.rules import GroupRule, Rules
from appliance.app.rules.commands import SetGroup, SetSchedule
from appliance.app.running_door import RunningDoor
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.app.writer import SiteWriter
from appliance.arrays import unpack
from appliance.config.schedules import ALWAYS, NEVER
from appliance.domain.credential import MOST_CARDS
from appliance.domain.errors import ApplianceError, Conflict, Forbidden
from appliance.domain.event import EventKind, FieldChange
from appliance.domain.person import Person, clean_name
from appliance.fleet.messages import Bring, Enter, Knock, Message, Newcomer, OldBoard, Question, Verdict, Welcome
from appliance.recognition.scoring import template
from appliance.recognition.shots import is_duplicate

CLOCK_SLACK_SECONDS = 300  # A clock that has gone back further cannot tell whether a code has expired.
MOST_AT_ONCE = 50
USED = "this code has been used; make another at the head"


class Reception:
    """The one way in which a site can add people to a head, and only between its invitation and its joining."""

    def __init__(self, writer: SiteWriter, door: RunningDoor | None, describe: Callable[[], object]) -> None:
        self._writer, self._door, self._describe = writer, door, describe
        self.with_crops: set[int] = set()  # Those who were brought from a site with another bundle.

    def answer(self, identity: str, question: Question) -> Message:
        match question.body:
            case Knock(claim=claim, people=people):
                with self._writer.locked() as state:
                    return _verdict(state, _invited(state, identity, claim), people)
            case Bring() as asked:
                return self._bring(identity, asked)
            case Enter() as entering:
                return self._enter(identity, entering)
        raise Forbidden("a site that has not joined cannot ask this")

    def _bring(self, identity: str, asked: Bring) -> Verdict:
        with self._writer.locked() as state:
            door = _invited(state, identity, asked.claim)
            verdict = _verdict(state, door, asked.people)
        taken = [each for each in asked.people if each.person.id not in verdict.conflicts | verdict.numbers]
        if taken and door.joined:
            raise Forbidden(USED)
        for group in dict.fromkeys(group for each in taken for group in each.person.groups or [None]):
            rule = GroupRule(spans=None) if group is None else asked.rules.groups.get(group, GroupRule(spans=()))
            self._add_group(door, _group_name(door, group), rule)
        numbers = dict(verdict.numbers)
        with self._writer.transaction(f"door {door.name}, joining") as transaction:
            door = _invited(transaction.state, identity, asked.claim)
            Roster.load(transaction.store.database).with_door(_claimed(door, asked.claim)).save(
                transaction.store.database
            )
            numbers |= {each.person.id: _take(transaction, door, each) for each in taken}
            transaction.log(door_event("bringing its people", door.name, people=len(taken)))
            bundle = transaction.store.bundle
        if foreign := {numbers[each.person.id] for each in taken if each.face and each.face.bundle != bundle}:
            self.with_crops |= foreign
            self._describe()
        return verdict.model_copy(update={"numbers": numbers})

    def _add_group(self, door: DoorEntry, name: str, rule: GroupRule) -> None:
        """It opens the joining door and no other."""
        with self._writer.locked() as state:
            known = Rules.of(state.config).groups.get(name)
        if known == rule.model_copy(update={"doors": (door.name,)}):
            return
        if known:
            raise Conflict(f"the head has a group {name!r} with other doors or hours; rename that first")
        actor = f"door {door.name}, joining"
        if rule.spans:
            self._writer.run(SetSchedule(name=name, spans=rule.spans, new=True), actor, self._door)
        schedule = name if rule.spans else ALWAYS if rule.spans is None else NEVER
        self._writer.run(SetGroup(name=name, schedule=schedule, doors=(door.name,), new=True), actor, self._door)

    def _enter(self, identity: str, asked: Enter) -> Welcome:
        claim, old_board = asked.claim, self._erase_old_board(identity, asked)
        with self._writer.transaction() as transaction:
            door, roster = _invited(transaction.state, identity, claim), Roster.load(transaction.store.database)
            if not door.joined:
                replaced = {each.id for each in roster.doors if each.name == door.name} - {door.id}
                entry = _claimed(door, claim).model_copy(update={"joined": True})
                roster.without(replaced).with_door(entry).save(transaction.store.database)
                facts = {"which_erased_its_people": old_board == "erased"} if old_board else {}
                transaction.log(door_event("joined", door.name, in_place_of_another_board=bool(old_board), **facts))
        login, key = roster.login_of(door.id), roster.derived("key", door.id)
        return Welcome(name=door.name, login=login, key=key, old_board=old_board)

    def _erase_old_board(self, identity: str, asked: Enter) -> OldBoard | None:
        """While it still has its login. None if no other board has the name."""
        with self._writer.locked() as state:
            door = _invited(state, identity, asked.claim)
            old = Roster.load(state.store.database).named(door.name)[0]
        if door.joined or not old.joined or old.id == asked.was:
            return None
        return "erased" if erase_door(self._door, door.name) else "out of reach"


def _invited(state: SiteState, identity: str, claim: str) -> DoorEntry:
    door = next((each for each in Roster.load(state.store.database).doors if each.id == identity), None)
    if door is None or door.invitation is None:
        raise Forbidden("this code has been withdrawn; make another at the head")
    if door.invitation.claim not in (None, _hashed(claim)):
        raise Forbidden(USED)
    if not door.invitation.made - CLOCK_SLACK_SECONDS <= time.time() <= door.invitation.expires:
        raise Forbidden("this code has expired; make another at the head")
    return door


def _claimed(door: DoorEntry, claim: str) -> DoorEntry:
    invitation = door.invitation and door.invitation.model_copy(update={"claim": _hashed(claim)})
    return door.model_copy(update={"invitation": invitation})


def _hashed(claim: str) -> str:
    return hashlib.sha256(claim.encode()).hexdigest()


def _verdict(state: SiteState, door: DoorEntry, people: Sequence[Newcomer]) -> Verdict:
    """A door that has joined learns nothing more of others, only the numbers of those whom it brought."""
    if len(people) > MOST_AT_ONCE:
        raise ApplianceError(f"at most {MOST_AT_ONCE} people travel at once")
    conflicts, numbers = {}, {}
    for each in people:
        person = each.person
        if number := state.store.database.value("SELECT number FROM people WHERE id = ?", [person.id]):
            numbers[person.id] = number
            here = state.store.people.or_placeholder(number)
            if here is None:
                conflicts[person.id] = "they have been removed at the head"
            elif not any(group.startswith(_group_name(door, None)) for group in here.groups):
                conflicts[person.id] = f"the head has its own record of them, as {here.label}"
        elif not door.joined and (clash := next(_clashes(state, each), None)):
            conflicts[person.id] = clash
    return Verdict(name=door.name, everyone=door.everyone, conflicts={} if door.joined else conflicts, numbers=numbers)


def _clashes(state: SiteState, newcomer: Newcomer) -> Iterator[str]:
    people, person, face = state.store.people, newcomer.person, newcomer.face
    if not re.fullmatch("[0-9a-f-]{36}", person.id) or len(person.cards) > MOST_CARDS:
        yield "their record is not valid"
    for card in person.cards:
        if holder := people.by_card(card.number):
            yield f"card {card.number} belongs to {holder.label} at the head"
    if person.staff_id and (holder := people.by_staff_id(person.staff_id)):
        yield f"the staff ID {person.staff_id!r} belongs to {holder.label} at the head"
    for other in () if person.visitor else people.called(person.name):
        if not (other.visitor or (person.staff_id and other.staff_id)):
            yield f"the head has {other.label}, and no staff ID tells them apart"
    if face and face.bundle == state.store.bundle and (shots := [unpack(each.vectors) for each in face.shots]):
        nearest = state.gallery.best(template(shots))
        if nearest and is_duplicate(nearest) and (twin := people.or_placeholder(nearest.person)):
            yield f"the head has this face as {twin.label}"
    if not person.visitor and people.was_removed(person.name, person.staff_id, [card.number for card in person.cards]):
        yield "someone of this name, staff ID or card has been removed at the head"


def _take(transaction: Transaction, door: DoorEntry, newcomer: Newcomer) -> int:
    store, person, face = transaction.store, newcomer.person, newcomer.face
    number = store.people.ledger().highest + 1
    claim_number(store.database, number, person.id, with_key=True)
    transaction.roll_changed = True
    if face:
        keeps_crops = transaction.state.config.privacy.keep_crops or face.bundle != store.bundle
        (face if keeps_crops else face.without_crops()).store_in(store, number)
    blank = Person(id=person.id, number=number, name=clean_name(person.name), factors="face", consents=())
    groups = tuple(_group_name(door, group) for group in person.groups or [None])
    shots = store.faces.count_shots(number)
    own = {"number": number, "name": blank.name, "groups": groups, "spectra": person.spectra if shots else ()}
    counted = [FieldChange(field="shots", old=None, new=shots)] * bool(shots)
    transaction.save(blank, person.model_copy(update=own), EventKind.ENROLLED, *counted)
    return number


def _group_name(door: DoorEntry, group: str | None) -> str:
    return f"{door.name} door" + (f" {group}" if group else "")
