"""A restore gives back no access that was taken away, and says so where it cannot know."""

import os
import pty
import shutil
import subprocess
import time
from contextlib import closing

import pytest

from appliance.app.accounts.login import ReadAccounts, hash_password
from appliance.app.accounts.operators import SetPassword
from appliance.app.control import right_to_write
from appliance.app.door_orders import Lockdown
from appliance.app.maintenance import CheckAccessRecord, CreateSite
from appliance.app.people.visitors import IssuePass
from appliance.config.last_good import GoodConfig
from appliance.daemon.server import ControlServer
from appliance.domain.credential import hash_secret
from appliance.domain.errors import ApplianceError, Cure, Unavailable
from appliance.domain.reasons import Reason
from appliance.store.access_record import AccessRecord
from support.backups import PHRASE, flip, intact, put_back, saved
from support.doorstep import Doorstep
from support.sites import COMMAND, PATIENCE

pytestmark = pytest.mark.usefixtures("quick_scrypt")
CONFIG = "time.trust = 'always'\ngroups = { staff = 'always', former = 'never' }\n"


def unasked(review):
    pytest.fail(f"nothing is in doubt, yet this was asked: {review}")


def setting(site, name):
    with site.folder.store() as store:
        return store.database.setting(name)


def faces(site):
    with site.folder.store() as store:
        return {each.name: store.faces.crops(each.number) for each in store.people}, dict(
            store.faces.templates(store.bundle)
        )


@pytest.mark.parametrize("loss", ["first byte", "deleted", "with its key", "an earlier copy", "and no restore"])
def test_every_narrowing_outlives_the_database(loss, office):
    office.configure(CONFIG)
    changes = {
        "Card": {"cards": ["200"]},
        "Lost": {"lost_cards": ["2"]},
        "Suspended": {"suspended": True},
        "Shorter": {"valid_until": "2020-01-01"},
        "Later": {"valid_from": "2099-01-01"},
        "No PIN": {"drop_pin": True},
        "New PIN": {"pin_hash": hash_secret("654321")},
        "Group": {"groups": ["former"]},
        "Erased": {"factors": "credential"},
        "Factors": {"factors": "credential+face"},
        "Shot": {"drop_shots": [1]},
    }
    for number, name in enumerate(changes, 1):
        office.add(name, str(number), face=number - 8 if number > 8 else None, pin_hash=hash_secret("123456"))
    office.add("Shot", face=3, person=office.person("Shot").id)
    passes = [office.send(IssuePass(name=f"Uses {uses}", valid_until="+1h", uses=uses)) for uses in (1, 2)]
    office.send(SetPassword(password_hash=hash_password("the old password")))
    content, earlier = saved(office), office.folder.database_path.read_bytes()
    with closing(Doorstep(office)) as door:
        assert all(door.pin(each.person.number, each.pin).granted for each in passes)
        assert door.pin(1, "000000").reason == Reason.WRONG_PIN
    for name, change in changes.items():
        office.change(name, **change)
    office.send(Lockdown(on=True))
    office.send(SetPassword(password_hash=(password := hash_password("the new password"))))
    before = office.people(), faces(office)
    assert not any(word in office.folder.access_path.read_bytes() for word in (b"Suspended", b"former", b"2020-01"))
    if loss == "first byte":
        flip(office.folder.database_path)
    elif loss in ("deleted", "with its key"):
        office.folder.database_path.unlink()
        if loss == "with its key":
            office.folder.key_path.unlink()
    else:
        office.folder.database_path.write_bytes(earlier)
    Doorstep(office).close() if loss == "and no restore" else put_back(office, content, unasked)
    assert (office.people(), faces(office)) == before
    assert office.send(ReadAccounts()).first_owner.password_hash == password
    with closing(Doorstep(office)) as door:
        assert door.card("200").reason == Reason.LOCKDOWN
    assert intact(office) and office.send(CheckAccessRecord())


def test_a_face_that_was_replaced_does_not_come_back(office):
    ada = office.add("Ada", "1", face=1)
    content = saved(office)
    office.add("Ada", face=2, person=ada.id, replace=True)
    office.folder.database_path.unlink()
    assert "enrol them again" in put_back(office, content, unasked)
    assert faces(office) == ({"Ada": {}}, {}) and not office.person("Ada").spectra


@pytest.mark.parametrize(
    ("damage", "in_doubt"),
    [
        (lambda path, old: flip(path, path.read_bytes().index(old.id.encode())), ["Ada"]),
        (lambda path, _: flip(path), ["Ada", "Ben"]),
        (lambda path, _: os.truncate(path, 5000), ["Ada", "Ben"]),
        (lambda path, _: path.unlink(), ["Ada", "Ben"]),
    ],
)
def test_a_damaged_record_is_noticed_and_lets_nobody_back(damage, in_doubt, office, new_office):
    ada = office.add("Ada", "1")
    office.add("Ben", "2")
    content, mended = saved(office), new_office("mended", create=False)
    office.change("Ada", cards=["10"])
    damage(office.folder.access_path, ada)
    with pytest.raises(Unavailable, match=r"site\.access: damaged"):
        office.send(CheckAccessRecord())
    shutil.copytree(office.home, mended.home)
    Doorstep(mended).close()
    for site in (office, mended):
        site.folder.database_path.unlink()
    put_back(office, content)
    assert [name for name, person in office.people().items() if person.suspended] == in_doubt
    put_back(mended, content, unasked)
    assert mended.person("Ada").valid_cards == ("10",)


def test_a_change_that_cannot_be_recorded_holds_and_is_not_undone(office, monkeypatch):
    def full(*_):
        raise Unavailable("database or disk is full")

    office.add("Ada", "1")
    content = saved(office)
    with monkeypatch.context() as patch:
        patch.setattr(AccessRecord, "write", full)
        assert office.change("Ada", cards=["10"]).valid_cards == ("10",)
    office.folder.database_path.unlink()
    put_back(office, content)
    assert office.person("Ada").suspended


def test_a_removal_outlives_a_damaged_ledger(office):
    office.add("Ada", "1")
    content = saved(office)
    office.remove("Ada")
    for path in (office.folder.ledger_path, office.folder.database_path):
        flip(path)
    assert "site.ledger was damaged" in put_back(office, content, unasked)
    assert not office.people()


def test_a_new_board_shows_the_age_and_the_people_before_it_is_a_site(office, new_office, monkeypatch, tmp_path):
    monkeypatch.undo()  # The commands must be able to read this backup.
    office.add("Ada", "1")
    office.send(SetPassword(password_hash=hash_password("the old password")))
    then, file, phrase = time.time() - 9.5 * 86400, tmp_path / "file", tmp_path / "phrase"
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: then)
        file.write_bytes(saved(office))
    phrase.write_text(PHRASE)
    script, asked = new_office("script", create=False), new_office("asked", create=False)
    said = script("restore", file, stdin=PHRASE, status=0).stdout
    assert said.index("9 days old") < said.index("Ada") < said.index("Restored")
    assert "password has been replaced" in said and not script.person("Ada").suspended
    keyboard, terminal = pty.openpty()
    command = [*COMMAND, "restore", file, "--passphrase-file", phrase]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, env=asked.environment()) as process:
        assert any(b"Ada" in line for line in process.stdout)
        assert not asked.folder.database_path.exists()
        os.write(keyboard, b"n\n")
        process.communicate(timeout=PATIENCE)
    os.close(keyboard)
    os.close(terminal)
    assert asked.person("Ada").suspended and not asked.send(ReadAccounts()).working


def test_a_lost_database_calls_for_a_restore_and_not_for_a_new_site(office, builtin):
    office.add("Ada", "1")
    office.folder.database_path.unlink()
    create, before = CreateSite(bundle=builtin.bundle.path), office.files()
    for attempt in (office.folder.require, lambda: office.send(create)):
        with pytest.raises(ApplianceError) as refusal:
            attempt()
        assert refusal.value.cure == Cure.RESTORE
    assert office.files() == before
    for path in office.home.glob("site.*"):
        path.unlink()
    with right_to_write(office.folder), closing(ControlServer(office.folder, host=None)):  # noqa: SIM117
        with pytest.raises(ApplianceError, match="daemon is running"):
            office.send(create)


def test_someone_whom_one_backup_lacks_can_come_back_from_another(office):
    earlier = saved(office)
    office.add("Ada", "1")
    later = saved(office)
    with office.folder.store() as store:
        store.database.run("UPDATE records SET sealed = x'00'")
    office.folder.access_path.unlink()
    assert "User 1 cannot be read" in put_back(office, earlier)
    put_back(office, later, lambda review: True)
    assert office.person("Ada").valid_cards == ("1",)


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_removal_reaches_what_a_restore_has_replaced(interrupted, office):
    office.add("Ada", "1", face=1)
    with office.folder.store() as store:
        salt = store.people.salt(1)
    content = saved(office)
    flip(office.folder.database_path)
    put_back(office, content)
    assert list(office.home.glob("replaced-*/site.db"))
    if interrupted:
        with office.folder.store() as store:
            store.people.remove(1)
        Doorstep(office).close()
    else:
        office.remove("Ada")
    assert not any(salt in file for file in office.files().values())


def test_a_lost_record_is_written_again_and_logged(office):
    office.add("Ada", "1")
    office.folder.access_path.unlink()
    Doorstep(office).close()
    office.send(CheckAccessRecord())
    assert "site.access was damaged or missing" in office("log", status=0).stdout


def test_a_restore_over_a_broken_config_keeps_the_rules_that_the_door_last_ran_on(office):
    office.configure("groups.staff = 'always'")
    content = saved(office)
    office.configure("groups.staff = 'never'")
    GoodConfig.read(office.folder).keep(office.folder)
    office.configure("groups.staff = ")
    office.folder.database_path.unlink()
    assert "the one that the door last ran on" in put_back(office, content)
    assert office.folder.config().groups["staff"].schedule == "never"
