"""A full or read-only disk, and damaged files: each is safe, and names its cure."""

import resource
import shutil
import subprocess

import pytest

from appliance.domain.reasons import Reason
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


def test_a_full_disk_lets_nobody_in_until_there_is_room(small_disk, hall):
    site, filler = small_disk, small_disk.home.parent / "filler"
    with site.running("--camera", hall) as daemon:
        daemon.wait_for("vision", state="ready")
        with pytest.raises(OSError, match="space"):
            filler.write_bytes(bytes(5 * 2**20))
        site("present", "--card", "1", status=0)
        assert "free some space" in daemon.wait_for("fault")["reason"]
        assert daemon.wait_for("decision")["reason"] == Reason.LOG_FAILED
        for words in (["people", "set", "Ann", "--card", "2"], ["unlock"]):
            assert "free some space" in one_error(site(*words))
        assert not [event for event in daemon.events if event["event"] == "lock"]
        filler.unlink()
        site("present", "--card", "1", status=0)
        daemon.wait_for("lock", state="released")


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
    "database's pages": (lambda home: overwrite(home / "site.db", 3 * 4096, 6 * 4096), "site.db", "restore"),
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
    result = site("run", "--camera", hall)
    assert named in one_error(result)
    assert f"appliance {cure}" in result.stderr
    assert "released" not in result.stdout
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
def test_a_damaged_row_is_never_backed_up_as_if_whole(column, builtin_site, orl, tmp_path):
    builtin_site.enroll("five", orl["s5"][0])
    with builtin_site.folder.store() as store:
        store.database.run("UPDATE {0} SET {1} = zeroblob(length({1}))".format(*column.split(".")))
    assert "damaged" in one_error(builtin_site("backup", tmp_path / "backup", stdin="four plain words\n"))
    assert not (tmp_path / "backup").exists()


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
