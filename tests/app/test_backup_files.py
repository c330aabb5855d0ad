"""Backups as files: what they may replace, and those that the daemon makes by itself."""

import errno
import os
import shutil
import signal
import time
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from appliance.app.backup import automatic, files
from appliance.app.backup.automatic import CheckBackups, LastBackup, RotateBackups
from appliance.app.backup.files import save_backup
from appliance.app.log.queries import SearchLog
from appliance.app.people.commands import RemovePerson
from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.config.last_good import GoodConfig
from appliance.daemon import backup_timer
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventReason
from support.backups import PHRASE, put_back
from support.doorstep import Doorstep
from support.drawn import PASSPHRASE
from support.rig import until
from support.sites import Site

RELEASED = Path(__file__).parents[1] / "formats" / "0.1.0"


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


def automate(site, stick):
    (site.home / "phrase").write_text(PHRASE)
    site.configure(f"[backup]\nfolder = '{stick}'\npassphrase_file = 'phrase'\nkeep_days = 3\n")


@pytest.mark.usefixtures("quick_scrypt")
def test_the_backup_of_another_site_is_never_replaced(office, new_office, stick):
    file = stick / "door.backup"
    for phrase in ("an earlier passphrase", PHRASE):
        save_backup(office.folder, file, phrase)
    before = file.read_bytes()
    with pytest.raises(ApplianceError, match="another site"):
        save_backup(new_office("empty").folder, file, PHRASE)
    assert file.read_bytes() == before


def test_only_its_own_site_replaces_a_backup_of_the_first_release(office, stick, tmp_path):
    file, old = Path(shutil.copy(RELEASED / "site.backup", stick)), Site(tmp_path / "old")
    shutil.copytree(RELEASED / "site", old.home)
    old.person("Ada")
    with pytest.raises(ApplianceError, match="another site"):
        save_backup(office.folder, file, PASSPHRASE.strip())
    save_backup(old.folder, file, PASSPHRASE.strip())
    assert file.read_bytes() != (RELEASED / "site.backup").read_bytes()


@pytest.mark.usefixtures("quick_scrypt")
@pytest.mark.parametrize("disk", ["ext4", "fat"])
def test_a_backup_that_does_not_read_back_replaces_nothing(disk, office, stick, monkeypatch):
    real_open, real_fsync = os.open, os.fsync

    def open_on_fat(path, flags, *more, **named):
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "Operation not supported")
        return real_open(path, flags, *more, **named)

    def fsync_badly(descriptor):
        if Path(f"/proc/self/fd/{descriptor}").readlink().parent == stick:
            os.pwrite(descriptor, bytes(16), 5000)
        real_fsync(descriptor)

    if disk == "fat":
        monkeypatch.setattr(os, "open", open_on_fat)
    save_backup(office.folder, stick / "file", PHRASE)
    before = (stick / "file").read_bytes()
    monkeypatch.setattr(os, "fsync", fsync_badly)
    with pytest.raises(ApplianceError, match="did not read back"):
        save_backup(office.folder, stick / "file", PHRASE)
    assert [path.read_bytes() for path in stick.iterdir()] == [before]


@pytest.mark.usefixtures("quick_scrypt")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_backup_leaves_no_file(office, stick):
    try:
        os.close(os.open(stick, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    if not (child := os.fork()):
        try:
            files.Archive = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
            save_backup(office.folder, stick / "file", PHRASE)
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert not list(stick.iterdir())


@pytest.mark.usefixtures("quick_scrypt")
def test_rotation_keeps_the_newest_and_the_last_of_each_day_whatever_the_clock(office, new_office, stick, monkeypatch):
    other = new_office("other")
    for site in (office, other):
        automate(site, stick)
    foreign, made = other.send(RotateBackups()), []
    for day in (5, 6, 6, 7, 1, 1, 1, 1):
        monkeypatch.setattr(automatic, "date", type("Today", (), {"today": lambda day=day: date(2030, 1, day)}))
        made.append(office.send(RotateBackups()))
    assert set(stick.iterdir()) == {foreign, made[2], made[3], *made[-3:]}
    assert office.send(CheckBackups()) == "the newest is 0 minutes old"
    later = time.time() + 3.5 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(ApplianceError, match="3 days old"):
        office.send(CheckBackups())


def test_the_daemon_backs_up_after_a_change_and_daily_and_tells_of_a_failure(office, new_office, stick, monkeypatch):
    for name in ("TICK_SECONDS", "REST_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(backup_timer, name, 0.05)
    monkeypatch.setattr(backup_timer, "NICENESS", os.nice(0))
    automate(office, stick)
    ada = office.add("Ada", "1")
    office.add("Ben", "2")
    first = office.send(RotateBackups())
    with closing(Doorstep(office)) as door, closing(backup_timer.BackupTimer(door.writer)):
        GoodConfig.read(office.folder).keep(office.folder)
        working = door.state.config
        office.configure(office.folder.config_path.read_text() + "\noops = ")
        door.send(RemovePerson(person=ada.id))
        until(lambda: LastBackup.load(office.folder).file != str(first))
        last = LastBackup.load(office.folder)
        stick.rename(stick.with_name("unplugged"))
        last.model_copy(update={"made": last.made - 86400}).save(office.folder)
        until(lambda: any(event.reason == EventReason.BACKUP_FAILED for event in door.events))
    with pytest.raises(ApplianceError, match=r"24 hours old; the last try failed: .*stick: No such file"):
        office.send(CheckBackups())
    stick.with_name("unplugged").rename(stick)
    board = new_office("board", create=False)
    put_back(board, Path(last.file).read_bytes())
    assert list(board.people()) == ["Ben"] and len(list(stick.iterdir())) == 2
    assert board.folder.config() == working


def test_an_automatic_backup_is_the_doors_and_its_failure_always_shows(office, stick, monkeypatch):
    monkeypatch.setattr(backup_timer, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(backup_timer, "NICENESS", os.nice(0))
    automate(office, stick)
    with closing(backup_timer.BackupTimer(writer := SiteWriter(state := SiteState(office.folder)))), closing(state):
        with office.client() as client:
            assert until(lambda: list(client.send(SearchLog(event="backup"))))[0].actor == "door"
        office.configure("oops = ")  # With no good one to fall back on.
        with closing(backup_timer.BackupTimer(writer)):
            until(lambda: "not valid TOML" in (LastBackup.load(office.folder).fault or ""))
