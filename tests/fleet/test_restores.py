"""Heads and doors that are restored from older backups."""

import shutil

import pytest

from appliance.app.backup.files import SaveBackup
from appliance.app.backup.restore import RestoreBackup
from appliance.app.door_orders import Lockdown, Reload
from appliance.app.fleet.commands import LockDownDoor, RemoveDoor
from appliance.app.fleet.orders import ListDoors, own_lockdowns
from appliance.app.log.unheard import Unheard
from appliance.app.maintenance import CheckAccessRecord
from appliance.app.people.visitors import IssuePass
from appliance.app.rules.commands import SetGroup
from appliance.domain.credential import hash_secret
from appliance.domain.errors import Forbidden
from appliance.domain.event import EventReason
from appliance.domain.reasons import Reason
from appliance.fleet.door import join as joining
from appliance.fleet.door import service as door_service
from support.building import GROUPS, eventually, logged

PASSPHRASE = "four plain little words"
NIGHT = 'night = { schedule = "always", doors = ["front", "lab"] }\n'


def back_up(site, file):
    site.send(SaveBackup(file=file, passphrase=PASSPHRASE))
    return file


def restore(site, file):
    return site.send(RestoreBackup(file=file, passphrase=PASSPHRASE, reviewer=lambda review: True))


def restore_head(building, backup, board="new"):
    building.head.stop()
    if board == "new":
        building.office = building.new_office("new board", create=False)
    else:
        building.office.folder.database_path.unlink()
    restored = restore(building.office, backup)
    building.head = building.node(building.office).start()
    return restored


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
    for doors in (["front"], ["lab"]):
        office.send(SetGroup(name="night", schedule="always", doors=doors))
        building.settle("front", "lab")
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
    restore_head(building, backup)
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
    assert ["gone back" in each.message for each in merged if each.reason == EventReason.LOG_GAP] == [True, False]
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


@pytest.mark.parametrize("way", ["restored", "put back from a copy"])
def test_what_a_cut_off_door_took_away_outlives_its_log(way, building, tmp_path):
    office, lab = building.office, building.add("lab")
    office.add("Ada", card="1", groups=["science"])
    office.add("Lifted", card="2", groups=["science"])
    passes = [office.send(IssuePass(name=f"Guest {n}", valid_until="+1h", uses=n, groups=["science"])) for n in (1, 3)]
    building.settle()
    lab.stop()
    backup, copy = back_up(lab.site, tmp_path / "door.backup"), shutil.copy(lab.site.folder.database_path, tmp_path)
    lab.start()
    office.add("Newcomer", card="3", groups=["science"])
    lab.site.change("Lifted", suspended=True)
    building.settle()
    office.change("Lifted", suspended=False)
    building.settle()
    lab.cut()
    assert [lab.pin(each.person.number, each.pin) for each in passes] == [Reason.CREDENTIAL] * 2
    for name in ("Ada", "Newcomer"):
        lab.site.change(name, suspended=True)
    lab.site.send(Lockdown(on=True))
    office.change("Ada", name="Ada L")  # It waits in the stream of the old session.
    lab.stop()
    lab.site.folder.database_path.unlink()
    restore(lab.site, backup) if way == "restored" else shutil.copy(copy, lab.site.folder.database_path)
    lab.mend()
    lab.start()
    eventually(lambda: building.health()["lab"].lockdown)
    building.settle()

    for site in (office, lab.site):
        people = site.people()
        assert [people[name].suspended for name in ("Ada L", "Newcomer", "Lifted")] == [True, True, False]
        assert "Guest 1" not in people and people["Guest 3"].visitor.uses_left == 2
    assert lab.status().door == "lockdown" and [each.state for each in logged(lab.site, event="lockdown")] == ["on"]
    assert {each.door for each in logged(lab.site, event="restored")} <= {"lab"}
    office.change("Ada L", suspended=False)
    office.send(LockDownDoor(door="lab", on=False))
    building.settle()
    with lab.site.folder.store() as store:
        assert lab.card("1") == Reason.CREDENTIAL and Unheard.load(store.database) == Unheard()


def test_a_door_reports_the_loss_of_entries_that_the_head_never_saw(building, tmp_path):
    lab = building.add("lab")
    building.settle()
    lab.cut()
    backup = back_up(lab.site, tmp_path / "door.backup")
    lab.card("1")
    lab.stop()
    lab.site.folder.database_path.unlink()
    restore(lab.site, backup)
    lab.mend()
    lab.start()
    building.settle()
    assert [each.door for each in logged(building.office) if each.reason == EventReason.LOG_GAP] == ["lab"]


def test_a_restored_head_learns_of_its_own_lockdown_and_of_whom_it_removed(new_building, tmp_path):
    building = new_building(name="hq")
    office, lab, side = building.office, building.add("lab"), building.new_site("side")
    for site, groups in ((office, ["science"]), (side.site, [])):
        site.add("Walt", card="601", staff_id="W1", groups=groups)
    building.settle()
    backup = back_up(office, tmp_path / "head.backup")
    office.remove("Walt")
    office.send(LockDownDoor(door="hq", on=True))
    building.settle()
    restore_head(building, backup)
    building.settle()

    eventually(lambda: building.head.status().door == "lockdown")
    with building.office.client() as client:
        assert own_lockdowns(client) == ["hq"] and lab.status().door == "normal"
    ((_, conflict),) = building.join(side, building.invite("side")).conflicts
    assert "removed at the head" in conflict
    assert [each.door for each in logged(building.office, event="restored")] == ["hq"]


def test_a_door_that_a_group_lost_stays_lost_when_something_else_is_edited(new_building, tmp_path):
    def config(doors, hours):
        return f'schedules.office = "{hours}"\ngroups.staff = {{ schedule = "office", doors = {doors} }}'

    def reload(doors, hours):
        building.office.configure(config(doors, hours))
        building.office.send(Reload())
        building.settle()
        return "Ada" in lab.site.people()

    building = new_building(config=config(["front", "lab"], "daily 06:00-22:00"))
    lab = building.add("lab")
    building.office.add("Ada", card="1", groups=["staff"])
    backup = back_up(building.office, tmp_path / "head.backup")
    assert not reload(["front"], "daily 06:00-22:00")
    restore_head(building, backup)
    building.settle()
    assert not lab.site.people()
    assert not reload(["front", "lab"], "daily 07:00-22:00") and not reload(["front", "lab", "shed"], "daily")
    assert "staff has lost lab." in eventually(lambda: building.head.status().faults)["restored rules"]
    assert not reload(["front"], "daily") and reload(["front", "lab"], "daily")
    eventually(lambda: not building.head.status().alarms)


@pytest.mark.parametrize("board", ["same", "new"])
def test_a_code_that_was_used_after_the_backup_stays_used(board, building, tmp_path, monkeypatch):
    code, unused = building.invite("store"), building.invite("shed")
    backup = back_up(building.office, tmp_path / "head.backup")
    building.join(building.new_site("first"), code)
    notes = restore_head(building, backup, board).notes
    assert any("code for store is withdrawn" in each for each in notes) == (board == "new")
    second = building.new_site("second")
    building.join(building.new_site("shed"), unused if board == "same" else building.invite("shed"))
    monkeypatch.setattr(joining, "PATIENCE_SECONDS", 0)
    with pytest.raises(Forbidden, match="withdrawn" if board == "new" else "has been used"):
        building.join(second, code)


def test_two_boards_that_run_as_one_door_confirm_nothing(building, tmp_path, monkeypatch):
    monkeypatch.setattr(door_service, "HEARTBEAT_SECONDS", 0.2)
    lab, twin = building.add("lab"), building.node(building.new_office("twin", create=False))
    building.settle()
    restore(twin.site, back_up(lab.site, tmp_path / "door.backup"))
    twin.start()
    eventually(lambda: any("two boards" in each for each in building.health()["lab"].faults))
    assert building.confirmation(seconds=0).unconfirmed == ("lab",)


@pytest.mark.parametrize("board", ["same", "new"])
def test_a_restored_head_applies_no_event_of_a_door_twice(board, building, tmp_path):
    office, lab = building.office, building.add("lab")
    ada = office.add("Ada", card="1", pin_hash=hash_secret("123456"), groups=["science"])
    guest = office.send(IssuePass(name="Guest", valid_until="+2h", uses=3, groups=["science"]))
    building.settle()
    backup = back_up(office, tmp_path / "head.backup")
    assert lab.pin(guest.person.number, guest.pin) == Reason.CREDENTIAL
    assert lab.pin(ada.number, "000000") == Reason.WRONG_PIN
    lab.site.change("Ada", suspended=True)
    lab.site.send(Lockdown(on=True))
    building.settle()
    office.change("Ada", suspended=False)
    office.send(LockDownDoor(door="lab", on=False))
    building.settle()
    building.head.stop()
    assert lab.pin(guest.person.number, guest.pin) == Reason.CREDENTIAL  # Of this one the head has never heard.
    restore_head(building, backup, board)
    building.settle()
    building.settle()

    for site in (building.office, lab.site):
        people = site.people()
        assert people["Ada"].pin.wrong_guesses == 1
        assert (
            people["Guest"].visitor.uses_left == 1 if board == "same" else "Guest" not in people
        )  # It may be used up.
    assert lab.card("1") == Reason.CREDENTIAL and len(logged(building.office, event="decision")) >= 3


def test_a_spare_head_takes_the_doors_of_a_later_backup(building, tmp_path):
    office, spare = building.office, building.new_office("spare", create=False)
    office.add("Ada", card="1", groups=["science"])
    building.add("shed", start=False)
    code = building.invite("lab")
    restore(spare, back_up(office, tmp_path / "first.backup"))
    building.join(building.new_site("lab"), code)
    office.send(RemoveDoor(door="shed"))
    restore(spare, back_up(office, tmp_path / "second.backup"))
    assert [each.name for each in spare.send(ListDoors())] == ["lab"]
