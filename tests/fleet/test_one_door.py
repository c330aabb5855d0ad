"""A door's login and key reach no further than that door, and two releases say when they cannot talk."""

import asyncio
import time
from contextlib import closing

import pytest

from appliance.app.fleet.address import Subjects
from appliance.app.fleet.membership import Membership
from appliance.app.fleet.orders import UnlockDoor
from appliance.app.fleet.roster import Roster
from appliance.app.transaction import named
from appliance.domain.errors import Unavailable
from appliance.domain.event import Event, EventKind, FieldChange
from appliance.domain.reasons import Reason
from appliance.fleet import messages
from appliance.fleet.channel import Channel
from appliance.fleet.connection import ask, connect
from appliance.fleet.head import allowance
from appliance.fleet.head.door_sync import DoorSync
from appliance.fleet.messages import Order
from support.building import eventually, logged
from support.sites import PATIENCE


def membership_of(node):
    with node.site.folder.store() as store:
        return Membership.load(store.database)


class Login:
    """A connection to the building's broker, and all that it has been sent."""

    def __init__(self, broker, login):
        self._runner, self.seen = asyncio.Runner(), []
        self.client = self.run(connect(broker, login))

    def run(self, work):
        return self._runner.run(work)

    def listen(self, subject):
        async def keep(message):
            self.seen.append(message)

        self.run(self.client.subscribe(subject, cb=keep))
        self.flush()

    def flush(self):
        """Gives the last complaint of the broker."""
        for _ in range(2):  # The first ping may overtake what is still buffered.
            self.run(self.client.flush())
        return str(self.client.last_error)

    def close(self):
        self.run(self.client.close())
        self._runner.close()


def test_a_doors_login_reaches_only_its_own_subjects(building):
    front, lab = building.add("front"), building.add("lab", start=False)
    mine, theirs = membership_of(lab), membership_of(front)
    own, other = Subjects(mine.fleet, mine.door), Subjects(mine.fleet, theirs.door)
    with closing(Login(mine.broker, mine.login)) as login:
        for subject in (">", other.down("records"), other.up("report"), f"fleet.{mine.fleet}.outbox.>", "_INBOX.>"):
            login.listen(subject)
            assert f'permissions violation for subscription to "{subject.lower()}"' in login.flush()
        for subject in (other.up("report"), other.down("ask"), own.down("records"), "$JS.API.STREAM.NAMES"):
            login.run(login.client.publish(subject, b""))
            assert f'permissions violation for publish to "{subject.lower()}"' in login.flush()
        building.office.add("Ada", card="1", groups=["staff"])
        building.settle("front")
        login.flush()
        assert not login.seen


def test_nothing_can_be_replayed_or_forged_even_with_the_brokers_help(building):
    office, front, lab = building.office, building.add("front"), building.add("lab", start=False)
    with office.folder.store() as store:
        roster = Roster.load(store.database)
    door = membership_of(front)
    subjects = Subjects(door.fleet, door.door)
    building.settle("front")
    with closing(Login(roster.broker, roster.login)) as broker:
        broker.listen(f"fleet.{door.fleet}.outbox.>")
        broker.listen(subjects.down("ask"))
        office.add("Ada Lovelace", card="123456789", groups=["staff"])
        building.settle("front")
        office.send(UnlockDoor(door="front"))
        office.change("Ada Lovelace", suspended=True)
        building.settle("front")
        broker.flush()
        enrolment, _ = (each.data for each in broker.seen if "outbox" in each.subject)
        questions = [each.data for each in broker.seen if each.subject.endswith("ask")]
        (unlock,) = (each for each in questions if b'"order"' in Channel(door.key).unseal("question", each))
        assert not [each for each in broker.seen if b"Lovelace" in each.data or b"123456789" in each.data]

        def replay():
            broker.run(broker.client.publish(subjects.down("records"), enrolment))
            inbox = broker.run(broker.client.subscribe(subjects.up("answer.again"), max_msgs=1))
            broker.run(broker.client.publish(subjects.down("ask"), unlock, inbox.subject))
            broker.run(inbox.next_msg(PATIENCE))
            building.settle("front")
            assert front.card("123456789") == Reason.SUSPENDED and len(logged(front.site, event="unlock")) == 1

        replay()
        front.stop()
        front.start()
        building.settle("front")
        replay()
        order = Order(errand="unlock", actor="x", link=front.daemon.fleet._link, deadline=time.monotonic() + 60)
        with pytest.raises(TimeoutError):
            broker.run(ask(broker.client, subjects.to_door, Channel(membership_of(lab).key), order, 0.3))
        late = order.model_copy(update={"deadline": time.monotonic() - 0.01})
        with pytest.raises(Unavailable, match="too late"):
            broker.run(ask(broker.client, subjects.to_door, Channel(door.key), late))
        assert len(logged(front.site, event="unlock")) == 1


def test_what_a_door_says_widens_nothing_and_touches_nobody_else(building):
    office, lab = building.office, building.add("lab")
    ada, bo = office.add("Ada", card="1", groups=["science"]), office.add("Bo", card="2", groups=["staff"])
    office.add("Cy", card="3", groups=["science"])
    office.change("Ada", suspended=True)
    building.settle()
    before = office.people()
    lab.stop()
    with lab.site.folder.store() as store:
        store.database.run("UPDATE people SET id = ? WHERE number = ?", [bo.id, bo.number])
        for person, suspended in ((ada, False), (bo, True)):
            change = FieldChange(field="suspended", old=not suspended, new=suspended)
            store.log.add(Event(kind=EventKind.CHANGED, person=named(person), changes=(change,), door="front"))
            store.log.add(Event(kind=EventKind.REMOVED, person=named(person)))
        store.database.run("UPDATE holdings SET tag = 'erased', memo = CAST(memo || x'00' AS BLOB)")
    lab.start()
    building.settle()
    assert office.people() == before and not logged(office, door="front")


def test_a_door_and_a_head_of_different_formats_say_so_and_the_door_goes_on(building, monkeypatch):
    office, lab = building.office, building.add("lab")
    office.add("Ada", card="1", groups=["science"])
    building.settle()
    lab.stop()
    monkeypatch.setattr(messages, "VERSION", 2)
    lab.start()
    eventually(lambda: "format 2, and this site 1; upgrade this site" in " ".join(building.health()["lab"].faults))
    eventually(lambda: "format 1, and this site 2; upgrade that one" in lab.status().links["head"])
    assert lab.card("1") == Reason.CREDENTIAL


def test_a_record_with_terms_of_a_later_release_admits_nobody_and_spares_the_others(building, monkeypatch):
    usual = DoorSync._delivery

    def later(*given):
        delivery = usual(*given)
        more = {"person": delivery.person | {"escort_needed": True}} if delivery.number == 1 else {}
        return delivery.model_copy(update=more)

    monkeypatch.setattr(DoorSync, "_delivery", later)
    lab = building.add("lab")
    for name, card in (("Ada", "1"), ("Bo", "2")):
        building.office.add(name, card=card, groups=["science"])
    building.settle()
    assert (lab.card("1"), lab.card("2")) == (Reason.UNKNOWN_CARD, Reason.CREDENTIAL)
    assert "later release" in building.health()["lab"].faults[0]


def test_a_door_that_floods_the_log_is_named_and_slowed_and_still_hears_revocations(building, monkeypatch):
    monkeypatch.setattr(allowance, "MOST_BYTES", 1)
    monkeypatch.setattr(allowance, "BYTES_A_SECOND", 0)
    building.office.add("Ada", "1", groups=["science"])
    lab = building.add("lab")
    eventually(lambda: building.confirmation().confirmed and building.health()["lab"].people == 1)
    eventually(lambda: "far more than a door should" in str(building.health()["lab"].faults))
    building.office.remove("Ada")
    eventually(lambda: lab.card("1") == Reason.UNKNOWN_CARD)
    eventually(lambda: building.health()["lab"].unread)

    monkeypatch.setattr(allowance, "MOST_BYTES", 10**6)
    monkeypatch.setattr(allowance, "BYTES_A_SECOND", 10**6)
    building.settle()
    eventually(lambda: not building.health()["lab"].faults)
