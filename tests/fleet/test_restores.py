"""Heads and doors that are restored from older backups."""

import pytest

from appliance.app.backup.files import SaveBackup
from appliance.app.backup.restore import RestoreBackup
from appliance.app.door_orders import Lockdown
from appliance.app.fleet.commands import LockDownDoor, RemoveDoor
from appliance.app.maintenance import CheckAccessRecord
from appliance.app.rules.commands import SetGroup
from appliance.domain.credential import hash_secret
from appliance.domain.event import EventReason
from appliance.domain.reasons import Reason
from support.building import GROUPS, eventually, logged

PASSPHRASE = "four plain little words"
NIGHT = 'night = { schedule = "always", doors = ["front", "lab"] }\n'


def back_up(site, file):
    site.send(SaveBackup(file=file, passphrase=PASSPHRASE))
    return file


def restore(site, file):
    site.send(RestoreBackup(file=file, passphrase=PASSPHRASE, reviewer=lambda review: True))


def test_a_head_restored_on_a_new_board_learns_of_later_revocations_and_undoes_none(new_building, tmp_path):
    building = new_building(config=GROUPS + NIGHT)
    office = building.office
    front, lab, stolen = building.add("front"), building.add("lab"), building.add("shed", everyone=True, start=False)
    for card, name in enumerate(("Removed", "Suspended", "Careless", "Moved", "Ending", "Stays"), 1):
        office.add(name, card=str(card), groups=["science"], pin_hash=hash_secret("123456"))
    office.add("Guard", card="7", groups=["night"])
    office.add("New face", card="8", face=1, groups=["science"])
    building.settle("front", "lab")
    backup = back_up(office, tmp_path / "head.backup")

    office.remove("Removed")
    office.change("Suspended", suspended=True)
    office.change("Careless", lost_cards=["3"], drop_pin=True)
    office.change("Moved", groups=["staff"])
    office.change("Ending", valid_until="2020-01-01")
    office.add("New face", face=2, replace=True)
    later = office.add("Later", card="9", groups=["science"])
    office.send(SetGroup(name="night", schedule="always", doors=["front"]))
    office.send(RemoveDoor(door="shed"))
    office.send(LockDownDoor(door="front", on=True))
    lab.card("6")
    building.settle("front", "lab")
    building.head.stop()
    lab.cut()

    building.office = office = building.new_office("new board", create=False)
    restore(office, backup)
    for name in ("A", "B", "C"):  # Its revisions now run ahead of those that the doors have.
        office.change("user:2", name=name)
    building.head = building.node(office).start()
    building.settle("front")
    lab.mend()
    building.settle("front", "lab")

    refusals = [Reason.UNKNOWN_CARD, Reason.SUSPENDED, Reason.LOST_CARD, Reason.SUSPENDED, Reason.EXPIRED]
    assert [lab.card(card) for card in "1234567"] == [*refusals, Reason.CREDENTIAL, Reason.UNKNOWN_CARD]
    people = office.people()
    assert "Removed" not in people and people["C"].suspended and not people["Careless"].pin
    assert not people["New face"].spectra and "Later" not in lab.site.people()
    assert office.add("Next", card="10").number == later.number + 1
    assert list(building.health()) == ["front", "lab"] and front.status().door == "lockdown"
    assert len(logged(office, door="lab", granted=True, before=10**9)) >= 1
    assert "the group night" in eventually(lambda: building.head.status().faults)["restored rules"]
    stolen.start()
    eventually(lambda: "refuses this login" in stolen.status().links["head"])

    office.change("C", suspended=False)
    office.send(SetGroup(name="night", schedule="always", doors=["lab"]))
    building.head.stop()
    building.head.start()
    building.settle("front", "lab")
    assert lab.card("2") == lab.card("7") == Reason.CREDENTIAL and not building.head.status().alarms
    ids = [each.id for each in logged(office)]
    assert len(ids) == len(set(ids)) and office.send(CheckAccessRecord())


def test_a_lockdown_since_the_backup_outlives_the_head(building, tmp_path):
    lab, backup = building.add("lab"), back_up(building.office, tmp_path / "head.backup")
    building.office.send(Lockdown(on=True))
    building.settle()
    building.head.stop()
    building.office = building.new_office("new board", create=False)
    restore(building.office, backup)
    building.head = building.node(building.office).start()
    building.settle()
    assert lab.status().door == building.head.status().door == "lockdown"


@pytest.mark.parametrize("board", ["same", "new"])
def test_a_restored_door_comes_back_into_step(board, building, tmp_path):
    office, lab = building.office, building.add("lab")
    office.add("Elsewhere", card="9")
    for card, name in enumerate(("Removed", "Moved", "Stays"), 1):
        office.add(name, card=str(card), groups=["science"])
    building.settle()
    backup = back_up(lab.site, tmp_path / "door.backup")
    office.remove("Removed")
    office.change("Moved", groups=["staff"])
    lab.card("3")
    building.settle()
    lab.stop()
    if board == "same":
        lab.site.folder.database_path.unlink()
    else:
        building.doors["lab"] = lab = building.node(building.new_office("new board", create=False))
    restore(lab.site, backup)
    assert board == "new" or list(lab.site.people()) == ["Stays"]
    lab.start()
    building.settle()
    assert [lab.card(card) for card in "123"] == [Reason.UNKNOWN_CARD, Reason.UNKNOWN_CARD, Reason.CREDENTIAL]
    office.change("Moved", groups=["science"])
    building.settle()
    assert lab.card("2") == Reason.CREDENTIAL
    merged = logged(office)
    assert ["gone back" in each.message for each in merged if each.reason == EventReason.LOG_GAP] == [True]
    assert len({each.id for each in merged}) == len(merged)


def test_a_head_that_loses_its_database_keeps_the_doors_that_came_and_went_since_the_backup(building, tmp_path):
    office = building.office
    office.add("Ada", card="1", groups=["science"])
    building.add("shed", start=False)
    backup = back_up(office, tmp_path / "head.backup")
    office.send(RemoveDoor(door="shed"))
    lab = building.add("lab")
    building.settle("lab")
    building.head.stop()
    office.folder.database_path.unlink()
    restore(office, backup)
    building.head.start()
    assert lab.card("1") == Reason.CREDENTIAL
    building.settle("lab")
    assert list(building.health()) == ["lab"]
