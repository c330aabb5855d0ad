"""A full or read-only disk, and damaged files: each is safe, and names its cure."""

import re
import resource
import shutil
import subprocess

import pytest

from appliance.app.backup.files import SaveBackup
from appliance.app.backup.restore import RestoreBackup
from appliance.app.door_orders import Lockdown, Unlock
from appliance.app.enrolment.command import Enrol
from appliance.app.faults.reserve import RESERVE_NAME
from appliance.domain.errors import Conflict, StoreFailed
from appliance.domain.reasons import Reason
from support.hand_driven import HandDriven, sql
from support.sites import Site, missing, one_error, staged

ANN = ("Ann", "--factors", "credential", "--card", "1")


@pytest.fixture
def small_disk(builtin_site, tmp_path):
    """A site with one card holder, on a file system of its own."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        missing("needs the right to mount a tmpfs")
    try:
        builtin_site.enroll(*ANN)
        yield Site(shutil.copytree(builtin_site.home, disk / "site"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def fill(site):
    with pytest.raises(OSError, match="space"), (site.home.parent / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(2**16))


def leave_no_room(site):
    (site.home / RESERVE_NAME).unlink()
    sql(site, "PRAGMA wal_checkpoint(TRUNCATE)")
    fill(site)


def test_on_a_full_disk_the_door_starts_and_admits_from_its_reserve(small_disk):
    with HandDriven(small_disk) as door:
        fill(small_disk)
        assert door.card("1").granted
    fill(small_disk)
    with HandDriven(small_disk) as door:
        assert door.status().alarms == ["disk full"]
        assert all(door.card("1").granted for _ in range(100))
        (small_disk.home.parent / "filler").unlink()
        assert door.status().alarms == []


def test_with_the_reserve_gone_nobody_enters_and_the_log_catches_up(small_disk):
    with HandDriven(small_disk) as door:
        leave_no_room(small_disk)
        assert door.card("1").reason == Reason.LOG_FAILED
        with pytest.raises(StoreFailed, match="free some space"):
            door.send(Unlock())
        assert not door.lock.changes
        door.press_exit()
        (small_disk.home.parent / "filler").unlink()
        assert door.card("1").granted
        assert [each.reason for each in door.logged("decision")] == [Reason.LOG_FAILED, Reason.CREDENTIAL]
        assert [each.reason for each in door.logged("lock")] == ["exit button"]


@pytest.mark.parametrize("running", [True, False])
def test_a_lockdown_on_a_full_disk_is_one_state_that_survives(running, small_disk):
    if running:
        with HandDriven(small_disk) as door:
            leave_no_room(small_disk)
            door.send(Lockdown(on=True))
            with pytest.raises(StoreFailed):
                door.send(Lockdown(on=False))
            assert (door.status().door, door.card("1").reason) == ("lockdown", Reason.LOCKDOWN)
    else:
        fill(small_disk)
        small_disk("lockdown", "on", status=0)
    (small_disk.home.parent / "filler").unlink()
    with HandDriven(small_disk) as door:
        assert (door.status().door, door.card("1").reason) == ("lockdown", Reason.LOCKDOWN)
        assert door.logged("lockdown")[-1].state == "on"
        door.send(Lockdown(on=False))
    with HandDriven(small_disk) as door:
        assert door.card("1").granted and door.released


def test_a_read_only_card_is_named(small_disk, hall):
    subprocess.run(["mount", "-o", "remount,ro", small_disk.home.parent], check=True)
    for words in (["run", "--camera", hall], ["people", "remove", "Ann", "--yes"]):
        assert "read-only" in one_error(small_disk(*words)).lower()


def test_a_log_that_fails_during_a_release_does_not_hold_the_door_open(builtin_site, hall):
    builtin_site.configure("[door]\nrelease_seconds = 1")
    builtin_site.enroll(*ANN)
    with builtin_site.running("--camera", hall) as daemon:
        builtin_site("present", "--card", "1", status=0)
        daemon.wait_for("lock", state="released")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        daemon.wait_for("lock", state="locked")
        builtin_site("present", "--card", "1", status=0)
        assert daemon.wait_for("decision")["reason"] == Reason.LOG_FAILED


def overwrite(path, start, length):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * length)


DAMAGE = {
    "database's header": (lambda home: overwrite(home / "site.db", 0, 100), "site.db", "restore"),
    "database's pages": (lambda home: overwrite(home / "site.db", 2 * 4096, 7 * 4096), "site.db", "restore"),
    "empty database": (lambda home: (home / "site.db").write_bytes(b""), "site.db", "restore"),
    "lost key": (lambda home: (home / "site.key").unlink(), "site.key", "restore"),
    "cut key": (lambda home: (home / "site.key").write_bytes(b"abc"), "site.key", "restore"),
    "another key": (lambda home: (home / "site.key").write_bytes(bytes(32)), "key", "restore"),
    "lost bundle": (lambda home: next(home.glob("*.bundle")).unlink(), ".bundle", "models install"),
    "bundle's manifest": (lambda home: overwrite(next(home.glob("*.bundle")), 60, 99), ".bundle", "models install"),
    "bundle's graph": (lambda home: overwrite(next(home.glob("*.bundle")), 10**6, 9), ".bundle", "models install"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named_with_a_cure_that_works(damage, builtin_site, orl, hall, tmp_path):
    site, (spoil, named, cure) = builtin_site, DAMAGE[damage]
    site.enroll("five", *orl["s5"][:5], "--card", "5")
    if cure == "restore":
        site("backup", tmp_path / "backup", stdin="four plain words\n", status=0)
    spoil(site.home)
    if cure == "restore":
        assert named in one_error(result := site("run", "--camera", hall))
        assert f"appliance {cure}" in result.stderr and "released" not in result.stdout
    else:  # The daemon goes on, for the cards.
        result = site("run", "--camera", staged(orl["s5"][5:], tmp_path / "unseen"), status=0)
        assert re.search(f"vision fault.*{named}", result.stdout) and "released" not in result.stdout
        assert f"appliance {cure}" in site("doctor").stdout
    site(*cure.split(), tmp_path / "backup" if cure == "restore" else "builtin", stdin="four plain words\n", status=0)
    site("log", "--check", status=0)
    with site.running("--camera", staged(orl["s5"][5:], tmp_path / "camera", repeats=60)) as daemon:
        daemon.wait_for("vision", state="ready")
        site("present", "--card", "5", status=0)
        assert daemon.wait_for("decision", claimed="five")["granted"]
        daemon.wait_for("lock", state="released")


@pytest.mark.parametrize(
    "column", ["records.sealed", "templates.sealed", "shots.sealed", "shots.crop", "shot_vectors.sealed"]
)
def test_a_damaged_site_is_backed_up_with_a_warning_and_over_no_good_backup(column, builtin_site, orl, tmp_path):
    builtin_site.enroll("five", orl["s5"][0])
    builtin_site.send(Enrol(name="Ann", consent="for a test", factors="credential", cards=["1"]))
    builtin_site.send(SaveBackup(file=tmp_path / "good", passphrase="four plain words"))
    good = (tmp_path / "good").read_bytes()
    with builtin_site.folder.store() as store:
        store.database.run("UPDATE {0} SET {1} = zeroblob(length({1})) WHERE person = 1".format(*column.split(".")))
    with pytest.raises(Conflict, match="damaged"):
        builtin_site.send(SaveBackup(file=tmp_path / "good", passphrase="four plain words"))
    assert (tmp_path / "good").read_bytes() == good
    assert "user 1" in builtin_site("backup", tmp_path / "backup", stdin="four plain words\n", status=0).stderr
    board = Site(tmp_path / "board")
    board.send(RestoreBackup(file=tmp_path / "backup", passphrase="four plain words", reviewer=lambda _: True))
    assert board.person("Ann").valid_cards == ("1",)


def test_one_damaged_record_does_not_stop_the_door(site, orl, tmp_path):
    site.enroll("five", *orl["s5"][:3])
    site.enroll(*ANN)
    with site.folder.store() as store:
        store.database.run("UPDATE records SET sealed = zeroblob(length(sealed)) WHERE person = 1")
    with site.running("--camera", staged(orl["s5"], tmp_path / "camera", repeats=30)) as daemon:
        assert "user 1" in daemon.wait_for("fault")["reason"]
        assert not daemon.wait_for("decision")["granted"]
        site("present", "--card", "1", status=0)
        daemon.wait_for("lock", state="released")
