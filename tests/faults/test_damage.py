"""Damage to one part raises an alarm, and shuts out nobody else."""

import shutil
import subprocess
from contextlib import closing

import pytest

from appliance.app.backup.automatic import KEEP_NEWEST, RotateBackups
from appliance.app.backup.restore import RestoreBackup
from appliance.app.door_orders import Reload
from appliance.app.log.queries import CheckLog, SearchLog
from appliance.app.maintenance import AcceptConfig
from appliance.app.people.commands import RemovePerson
from appliance.app.people.queries import FindPerson, ListPeople
from appliance.app.retention import DAY, CountRunningTime, EraseSomethingDue
from appliance.config.last_good import LAST_GOOD_NAME, GoodConfig
from appliance.domain.errors import ApplianceError
from appliance.domain.event import Event, EventKind
from appliance.domain.reasons import Reason
from support.doorstep import Doorstep
from support.hand_driven import HandDriven, spoil_row, sql, zero_page
from support.sites import Site

ADA, BEN = 4, 5  # Among the sample people.
RULES = "[time]\ntrust = 'always'\n[door]\ncredential_alone = 'never'\n"


@pytest.fixture
def site(office):
    office.configure("time.trust = 'always'")
    office.add("Ada", "1", face=ADA)
    office.add("Ben", "2", face=BEN)
    office.add("Cy", "3")
    return office


@pytest.mark.parametrize(("table", "part"), [("templates", "face"), ("records", "record")])
def test_one_damaged_row_shuts_out_its_owner_alone_until_they_are_removed(table, part, site):
    spoil_row(site, table, 1)
    with closing(Doorstep(site)) as door:
        assert not door.card_and_face("1", site.faces[ADA][:1] * 4).granted
        assert door.card_and_face("2", site.faces[BEN][:1] * 4).granted
    with HandDriven(site) as door:
        assert door.status().faults == {"damaged data": f"damaged: the {part} of user 1"}
        assert door.card("3").granted and door.released
        door.send(RemovePerson(person=site.send(FindPerson(reference="Ada", damaged_too=True)).id))
        assert door.status().alarms == []


def test_a_damaged_record_blocks_no_list_export_retention_or_removal(site):
    spoil_row(site, "records", 1)
    exported = site("people", "export", "--csv", "-", status=0)
    assert "Ben" in exported.stdout and "User 1 is left out" in exported.stderr
    with site.client() as client:
        assert [each.name for each in client.send(ListPeople())] == ["Ben", "Cy"]
        assert "damaged" in next(client.send(SearchLog(event="enrolled"))).person.name
        for seconds in (0, 2000 * DAY):
            client.send(CountRunningTime(seconds=seconds))
        while client.send(EraseSomethingDue()):
            pass
    assert sql(site, "SELECT count(*) FROM shots") == [(0,)]
    site("people", "remove", "user:1", "--yes", status=0)
    assert sql(site, "SELECT person FROM records") == [(2,), (3,)]


@pytest.mark.parametrize(("table", "which"), [("log", 0), ("log", 3), ("log", -1), ("handles", 0), ("templates", 0)])
def test_a_zeroed_page_costs_only_what_was_on_it(table, which, site):
    with site.folder.store() as store, store.database.transaction():
        for _ in range(300):
            store.log.add(Event(kind=EventKind.EXIT))
    cells = sql(site, "SELECT ncell FROM dbstat WHERE name = 'log' AND pagetype = 'leaf' ORDER BY path")
    ((last,),) = sql(site, "SELECT max(sequence) FROM log")
    zero_page(site, table, which)
    with HandDriven(site) as door:
        assert "rebuilt" in door.status().faults["damaged data"]
        assert door.card("3").granted and door.released
    lost = cells[which][0] if table == "log" else 0
    assert sql(site, f"SELECT count(*) FROM log WHERE sequence <= {last}") == [(last - lost,)]
    assert ["missing" in fault for fault in site.send(CheckLog()).faults] == [True] * bool(lost)
    assert sql(site, "PRAGMA integrity_check") == [("ok",)]


def test_a_damaged_entry_hides_no_other(site):
    sql(site, "UPDATE log SET details = '{' WHERE sequence = 2")
    with site.client() as client:
        assert [each.kind for each in client.send(SearchLog())] == ["created", "fault", "enrolled", "enrolled"]


def test_with_a_cut_bundle_cards_go_on_and_faces_return_with_the_file(site):
    (bundle,) = site.home.glob("*.bundle")
    whole = bundle.read_bytes()
    bundle.write_bytes(whole[:-100])
    with HandDriven(site) as door:
        assert "models install" in door.status().faults["damaged data"]
        assert door.card("3").granted and door.released
        door.send(Reload())
        bundle.write_bytes(whole)
        assert door.status().alarms == []
        assert len(door.controller._evaluator.gallery) == 2


@pytest.mark.parametrize("text", [RULES + "relese_seconds = 3", "", "# nothing\n[door]\n", RULES[:24], None])
def test_a_broken_emptied_cut_or_lost_config_gives_way_to_the_last_good_one(text, site):
    site.configure(RULES)
    with HandDriven(site):
        site.folder.config_path.unlink() if text is None else site.configure(text)
    with HandDriven(site) as door:
        assert "last good config" in door.status().faults["bad config"]
        with pytest.raises(ApplianceError, match="stays in force"):
            door.send(Reload())
        assert door.card("3").reason == Reason.NEEDS_FACE_NOW
        site.configure("door.credential_alone = 'always'")
        door.send(Reload())
        assert door.card("3").granted and door.status().alarms == []


SETTINGS = """\
[time]
zone = "Europe/Lisbon"
[backup]
folder = "."
passphrase_file = "phrase"
[privacy]
erase_after_days = 0
log_days = 3650
[groups]
staff = "always"
"""


def test_a_cut_config_is_set_aside_unless_only_whole_lines_of_no_harm_are_gone(office):
    office.configure(SETTINGS)
    whole = GoodConfig.read(office.folder)
    whole.keep(office.folder)
    for length in range(len(SETTINGS) - 1):
        office.configure(SETTINGS[:length])
        deleted = SETTINGS[:length].rstrip().endswith(("3650", "[groups]"))
        assert bool(GoodConfig.in_force(office.folder).fault) != deleted
        assert office.folder.config().groups == ({} if deleted else whole.config.groups)


@pytest.mark.parametrize(
    "lost", ['zone = "Europe/Lisbon"', "erase_after_days = 0", '[backup]\nfolder = "."\npassphrase_file = "phrase"']
)
def test_a_setting_whose_loss_does_harm_goes_only_when_that_is_accepted(lost, office):
    office.configure(SETTINGS)
    with HandDriven(office):
        office.configure(SETTINGS.replace(lost, ""))
    with HandDriven(office) as door:
        assert "it leaves out" in door.status().faults["bad config"]
        assert (office.home / LAST_GOOD_NAME).read_text() == SETTINGS
        door.send(AcceptConfig())
        door.send(Reload())
        assert door.status().alarms == [] and lost not in (office.home / LAST_GOOD_NAME).read_text()
        office.configure("oops = ")
        with pytest.raises(ApplianceError, match="not valid TOML"):
            door.send(AcceptConfig())


def test_any_other_edit_needs_no_accepting(office):
    office.configure("door.release_seconds = 3\n" + SETTINGS)
    GoodConfig.read(office.folder).keep(office.folder)
    office.configure(SETTINGS.replace("3650", "30").replace("staff", "guests"))
    assert GoodConfig.read(office.folder).config.privacy.log_days == 30


def test_commands_go_on_under_the_last_good_config_with_a_warning(office):
    office.add("Cy", "3")
    GoodConfig.read(office.folder).keep(office.folder)
    office.configure("oops = ")
    for words in (("people", "set", "Cy", "--suspend"), ("log",)):
        assert office(*words, status=0).stderr.count("the last good config is in force") == 1


def test_an_emptied_config_leaves_the_lock_real(rig):
    rig.configure()
    with rig.running():
        rig.site.configure("")
    with rig.running() as daemon:
        daemon.wait_for("alarm", code="config_set_aside")
        assert not rig.site.json("status")[0]["simulated"]
    (rig.site.home / "config.last-good.toml").unlink()
    with pytest.raises(ApplianceError, match=r"lock\.kind is missing"):
        HandDriven(rig.site)


@pytest.mark.parametrize(
    ("command", "admits"),
    [
        ("head -c 32 /dev/zero > site.key", True),
        ("rm site.key", True),
        ("rm site.db", False),
        ("mv earlier.db site.db", False),
        ("cat earlier.db > site.db", False),
        ("head -c 90000 /dev/zero > site.db", None),
    ],
)
def test_a_database_or_key_overwritten_while_running_is_a_fault(command, admits, site):
    shutil.copy(site.folder.database_path, site.home / "earlier.db")
    with HandDriven(site) as door:
        door.send(RemovePerson(person=site.person("Ada").id))
        assert door.status().door == "normal"
        subprocess.run(command, shell=True, cwd=site.home, check=True)
        status = door.status()
        assert (status.door, status.alarms) == ("fault", ["database or key"])
        assert admits in (door.card("3").granted, None)


def test_backups_go_on_past_a_zeroed_page_and_displace_no_earlier_one(site, tmp_path):
    folder, secret = tmp_path / "backups", tmp_path / "secret"
    folder.mkdir()
    secret.write_text("four plain words")
    site.configure(f"[backup]\nfolder = '{folder}'\npassphrase_file = '{secret}'")
    earlier = {site.send(RotateBackups()) for _ in range(KEEP_NEWEST)}
    zero_page(site, "log", 0)
    newest = site.send(RotateBackups())
    assert set(folder.iterdir()) == {*earlier, newest}
    board = Site(tmp_path / "board")
    board.send(RestoreBackup(file=newest, passphrase="four plain words", reviewer=lambda _: True))
    assert [each.name for each in board.send(ListPeople())] == ["Ada", "Ben", "Cy"]
