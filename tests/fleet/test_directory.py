"""People go down to the doors, events come up, and what is taken away is confirmed."""

import shutil

import pytest

from appliance.access.backoff import FREE_PIN_GUESSES
from appliance.app.door_orders import Lockdown
from appliance.app.fleet.commands import LockDownDoor
from appliance.app.fleet.orders import UnlockDoor, confirmation, own_lockdowns
from appliance.app.log.queries import CheckLog
from appliance.app.maintenance import CheckAccessRecord
from appliance.app.people.visitors import IssuePass
from appliance.app.retention import CountRunningTime, EraseSomethingDue
from appliance.app.rules.commands import SetGroup
from appliance.app.transaction import named
from appliance.domain.credential import hash_secret
from appliance.domain.errors import Conflict, Unavailable
from appliance.domain.event import Event, EventKind, EventReason
from appliance.domain.reasons import Reason
from appliance.fleet.head.door_sync import DoorSync
from support.building import GROUPS, eventually, logged
from support.hand_driven import spoil_row, sql

GRANTED = Reason.CREDENTIAL


def test_a_door_holds_only_those_who_may_pass_it(building):
    office = building.office
    office.add("Nobody's", card="9")
    ada, bo = office.add("Ada", card="1", groups=["science"]), office.add("Bo", card="2", groups=["staff"])
    front, lab, store, gate = (
        building.add(name, everyone=name == "gate") for name in ("front", "lab", "store", "gate")
    )
    building.settle()
    held = [sorted(door.site.people()) for door in (front, lab, store, gate)]
    assert held == [["Ada", "Bo"], ["Ada"], [], ["Ada", "Bo", "Nobody's"]]
    assert [door.card("2") for door in (front, lab, gate)] == [GRANTED, Reason.UNKNOWN_CARD, GRANTED]
    assert [building.head.card(card) for card in "29"] == [Reason.OTHER_DOORS, GRANTED]
    assert (lab.site.person("Ada").number, lab.site.person("Ada").id) == (ada.number, ada.id)

    office.change("Bo", groups=["science"])
    office.change("Ada", groups=["staff"])
    building.settle()
    assert [lab.card(card) for card in "12"] == [Reason.UNKNOWN_CARD, GRANTED]
    office.change("Ada", groups=["science"], cards=[])  # Someone who has left a door may come back to it.
    office.change("Bo", cards=["1"])
    office.change("Ada", cards=["2"])
    building.settle()
    assert {name: each.valid_cards for name, each in lab.site.people().items()} == {"Ada": ("2",), "Bo": ("1",)}

    office.send(SetGroup(name="science", schedule="never", doors=["lab", "store"]))
    building.settle()
    assert [door.card("1") for door in (front, lab, store)] == [Reason.UNKNOWN_CARD, *[Reason.OUT_OF_HOURS] * 2]
    building.settle()
    seen = [(each.door, each.granted) for each in logged(office, person=bo.number, event="decision")]
    assert sorted(seen) == [
        ("door", False),
        ("front", True),
        ("gate", True),
        ("lab", False),
        ("lab", True),
        ("store", False),
    ]
    for site in (office, lab.site):
        assert not site.send(CheckLog()).faults
    lab.stop()
    lab.start()
    assert lab.site.send(CheckAccessRecord())


def test_a_revocation_is_confirmed_only_by_the_doors_that_have_it(new_building):
    building = new_building(config=f"{GROUPS}[fleet]\nsilent_seconds = 4\n")
    office, front, lab = building.office, building.add("front"), building.add("lab")
    ada, bo = office.add("Ada", card="1", groups=["science"]), office.add("Bo", card="2", groups=["staff"])
    building.settle()
    lab.cut()
    office.change("Bo", lost_cards=["2"])
    assert building.confirmation(bo).confirmed == ("front", "lab")  # The lab never held him.
    assert front.card("2") == Reason.LOST_CARD
    office.remove("Ada")
    eventually(lambda: building.confirmation(ada, 0).confirmed == ("front",))
    assert building.confirmation(ada, 0).unconfirmed == ("lab",)
    assert (front.card("1"), lab.card("1")) == (Reason.UNKNOWN_CARD, GRANTED)
    assert eventually(lambda: building.head.status().faults) == {"silent door": "lab"}
    assert (building.health()["lab"].link, building.health()["lab"].waiting) == ("silent", 1)
    lab.stop()
    lab.start()
    assert lab.card("1") == GRANTED

    lab.mend()
    building.settle()
    assert lab.card("1") == Reason.UNKNOWN_CARD and not building.confirmation(ada).unconfirmed
    eventually(lambda: not building.head.status().alarms)
    assert [each.door for each in logged(office, person=ada.number, granted=True)] == ["lab", "lab"]
    building.head.stop()
    with office.client() as client:
        assert confirmation(client).unconfirmed == ("front", "lab")


def test_a_cut_off_door_can_narrow_access_and_that_is_kept(building):
    office, front, lab = building.office, building.add("front"), building.add("lab")
    office.add("Ada", card="1", groups=["science"])
    building.settle()
    lab.cut()
    lab.site.change("Ada", suspended=True)
    lab.site.send(Lockdown(on=True))
    for widening in (
        lambda: lab.site.change("Ada", suspended=False),
        lambda: lab.site.change("Ada", suspended=True, add_cards=["5"]),
        lambda: lab.site.add("Eve", card="6"),
        lambda: lab.site.send(Lockdown(on=False)),
        lambda: lab.site.send(IssuePass(name="Eve", valid_until="+1h")),
        lambda: lab.site.send(SetGroup(name="all", schedule="always")),
    ):
        with pytest.raises(Conflict, match="has joined a head"):
            widening()
    office.change("Ada", name="Ada L")  # The head's record and rules, which know of neither, arrive first.
    office.send(SetGroup(name="night", schedule="never"))
    lab.mend()
    building.settle()
    assert [site.person("Ada L").suspended for site in (office, front.site, lab.site)] == [True] * 3
    assert (lab.status().door, front.status().door, building.health()["lab"].lockdown) == ("lockdown", "normal", True)

    office.change("Ada L", suspended=False)
    office.send(LockDownDoor(door="Lab", on=False))
    building.settle()
    assert lab.card("1") == GRANTED


@pytest.mark.parametrize("holdings", ["kept", "lost"])
def test_a_suspension_counts_though_the_person_left_the_door_before_its_log_was_read(holdings, building, monkeypatch):
    office, front, lab = building.office, building.add("front"), building.add("lab")
    office.add("Ada", card="1", groups=["science"])
    building.settle()
    with monkeypatch.context() as patch:
        patch.setattr(DoorSync, "_take_page", lambda *_: None)
        lab.site.change("Ada", suspended=True)
        office.change("Ada", groups=["staff"])
        eventually(lambda: not lab.site.people())
        lab.stop()
        building.head.stop()
    if holdings == "lost":  # As in a restore.
        sql(lab.site, "DELETE FROM holdings")
    building.head.start()
    lab.start()
    building.settle()
    building.settle()
    assert office.person("Ada").suspended and front.card("1") == Reason.SUSPENDED


def test_lockdown_of_one_door_or_all_and_unlock(building):
    office, head, front, lab = building.office, building.head, building.add("front"), building.add("lab")

    def locked_down():
        building.settle()
        return [each.daemon._state.lockdown.on for each in (head, front, lab)]

    building.settle()
    office.send(UnlockDoor(door="lab"))
    eventually(lambda: lab.status().lock == "released")
    office.send(LockDownDoor(door="lab", on=True))
    assert locked_down() == [False, False, True]
    with pytest.raises(Conflict, match="lab: the door is in lockdown"):
        office.send(UnlockDoor(door="lab"))
    office.send(LockDownDoor(door="door", on=True))
    assert locked_down() == [True, False, True]
    office.send(Lockdown(on=True))
    assert not building.confirmation().unconfirmed and locked_down() == [True, True, True]
    with pytest.raises(Conflict, match="all doors"):
        office.send(LockDownDoor(door="front", on=False))
    office.send(Lockdown(on=False))
    assert locked_down() == [True, False, True] and head.status().door == "lockdown"
    office.send(LockDownDoor(door="door", on=False))
    office.send(Lockdown(on=True))
    office.send(LockDownDoor(door="door", on=True))
    assert locked_down() == [True, True, True]
    office.send(Lockdown(on=False))
    assert locked_down() == [True, False, True]
    with office.client() as client:
        assert own_lockdowns(client) == ["door", "lab"]
    office.send(LockDownDoor(door="door", on=False))
    assert locked_down() == [False, False, True]
    eventually(
        lambda: head.status().door == "normal"
    )  # The lab's lockdown is in the head's log, and is not the head's.
    assert [(each.door, each.actor, each.state) for each in logged(office, event="unlock")] == [
        ("lab", "a test", None),
        ("lab", "a test", "refused"),
    ]
    front.cut()
    with pytest.raises(Unavailable, match="front"):
        office.send(UnlockDoor(door="front"))


def test_guesses_and_uses_count_across_doors(building):
    office, front, lab = building.office, building.add("front"), building.add("lab")
    ada = office.add("Ada", pin_hash=hash_secret("123456"), groups=["science"])
    issued = office.send(IssuePass(name="Guest", valid_until="+1h", uses=3, groups=["science"]))
    guest = issued.person.number, issued.pin
    building.settle()
    for door in (front, front, lab):
        assert door.pin(ada.number, "000000") == Reason.WRONG_PIN
    building.settle()
    assert front.pin(ada.number, "123456") == GRANTED
    building.settle()
    assert [site.person("Ada").pin.wrong_guesses for site in (office, front.site, lab.site)] == [1] * 3
    for _ in range(FREE_PIN_GUESSES - 1):
        lab.pin(ada.number, "000000")
    building.settle()
    assert front.pin(ada.number, "123456") == Reason.SLOWED

    assert front.pin(*guest) == GRANTED
    building.settle()
    lab.cut()
    assert lab.pin(*guest) == GRANTED
    office.change("Guest", name="Visitor")
    lab.mend()
    building.settle()
    assert [site.person("Visitor").visitor.uses_left for site in (office, front.site, lab.site)] == [1] * 3
    assert lab.pin(*guest) == GRANTED
    building.settle()
    assert [sorted(site.people()) for site in (office, front.site, lab.site)] == [["Ada"]] * 3


def test_a_lost_broker_store_and_damage_at_a_door_are_made_good(building):
    office, lab = building.office, building.add("lab")
    ada = office.add("Ada", card="1", face=1, groups=["science"])
    bo = office.add("Bo", card="2", face=2, groups=["science"])
    building.settle()
    lab.stop()
    spoil_row(lab.site, "records", ada.number)
    spoil_row(lab.site, "templates", bo.number)
    office.add("Cy", card="3", groups=["science"])
    shutil.rmtree(office.home / "broker/jetstream")
    building.head.daemon.fleet._server._child.kill()
    lab.start()
    building.settle()
    with lab.site.folder.store() as store, office.folder.store() as original:
        assert not store.damage() and len(list(store.people)) == 3
        assert dict(store.faces.templates(store.bundle)) == dict(original.faces.templates(store.bundle))
        assert not store.faces.crops(ada.number)
    spoil_row(lab.site, "records", 3)
    assert lab.card("3") == Reason.LOG_FAILED
    eventually(lambda: "Cy" in lab.site.people())
    assert lab.card("3") == GRANTED


def test_a_gap_in_a_log_is_reported_and_a_wrong_clock_stays_at_its_door(building):
    office, lab = building.office, building.add("lab")
    building.settle()
    lab.cut()
    for card in "456":
        lab.card(card)
    lab.stop()
    gone, future, _ = (each.sequence for each in logged(lab.site, event="decision"))
    sql(lab.site, f"DELETE FROM log WHERE sequence = {gone}", f"UPDATE log SET time = 4e9 WHERE sequence = {future}")
    lab.mend()
    lab.start()
    building.settle()
    (gap,) = [each for each in logged(office) if each.reason == EventReason.LOG_GAP]
    assert gap.message == f"the log of door lab: entry {gone} is missing"
    assert len(logged(office, event="decision")) == 2 and building.head.status().clock_trusted


def test_a_face_is_kept_while_it_is_used_at_any_door(new_building):
    building = new_building(config=f"{GROUPS}[privacy]\nerase_after_days = 10\n")
    office, lab = building.office, building.add("lab", config="privacy.erase_after_days = 1\nprivacy.log_days = 1")
    for name, face in (("Ada", 1), ("Bo", 2)):
        office.add(name, card=str(face), face=face, groups=["science"])
    building.settle()

    def with_face_after(days, site):
        site.send(CountRunningTime(seconds=days * 86400))
        while site.send(EraseSomethingDue()):
            pass
        return [name for name, each in site.people().items() if each.spectra]

    assert with_face_after(0, office) == with_face_after(0, lab.site) == ["Ada", "Bo"]
    lab.stop()
    with lab.site.folder.store() as store:
        store.log.add(grant_to(office.person("Ada")))
    building.head.stop()
    building.head.start()
    assert with_face_after(0, lab.site) == with_face_after(11, lab.site) == with_face_after(11, office) == ["Ada", "Bo"]
    lab.start()
    building.settle()
    eventually(lambda: with_face_after(0, office) == ["Ada"])
    building.settle()
    assert with_face_after(0, lab.site) == ["Ada"]


def grant_to(person):
    return Event(kind=EventKind.DECISION, granted=True, reason=Reason.FACE, person=named(person))
