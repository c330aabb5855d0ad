"""Backing up and restoring."""

import itertools
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from appliance.app.backup.create import backup
from appliance.app.door_orders import Lockdown
from appliance.domain.credential import hash_secret
from appliance.domain.errors import ApplianceError
from appliance.store import archive
from appliance.store.vault import Vault
from support.backups import PHRASE, intact, put_back, saved
from support.hand_driven import sql
from support.sites import Site, one_error

pytestmark = pytest.mark.usefixtures("quick_scrypt")


def test_a_backup_of_a_running_door_recognises_the_same_people_on_a_new_board(site, orl, tmp_path):
    ada, ben, stranger = list(orl.values())[:3]
    site.enroll("Ada", *ada[:2], "--card", "0047")
    site.enroll("Ben", *ben[:2])
    file, board = tmp_path / "door.backup", Site(tmp_path / "new" / "board")
    with site.running():
        site("backup", file, stdin=f"{PHRASE}\n", status=0)
        assert "daemon" in one_error(site("restore", file, stdin=PHRASE))
    assert file.stat().st_mode & 0o077 == 0
    assert not any(secret in file.read_bytes() for secret in (site.folder.key_path.read_bytes(), b"SQLite format"))
    assert "wrong passphrase" in one_error(board("restore", file, stdin="four words are enough"))
    assert not board.home.parent.exists()
    (tmp_path / "phrase").write_text(f"\ufeff{PHRASE}\r\n")
    board("restore", file, "--passphrase-file", tmp_path / "phrase", status=0)
    assert [each["person"] for each in board.json("verify", ada[2], ben[2], stranger[0])] == ["Ada", "Ben", None]
    assert all(path.stat().st_mode & 0o077 == 0 for path in (board.home, *board.home.iterdir()))
    assert intact(board)


def test_a_spoilt_file_changes_nothing(office):
    office.add("Ada", "1")
    first, second, third, *rest = backup(office.folder, PHRASE)
    whole = b"".join([first, second, third, *rest])
    office.add("Ben", "2")
    before = office.files()
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, 13, 20, 31, 40, 5000, len(whole) - 1)
    ]
    cut = [whole[:at] for at in (0, 14, 32, len(first), len(whole) // 2, len(whole) - len(rest[-1]), len(whole) - 1)]
    for content in (*flipped, *cut, whole + b"x", b"".join([first, third, second, *rest])):
        with pytest.raises(ApplianceError, match="nothing was changed"):
            put_back(office, content)
        assert office.files() == before


@pytest.mark.parametrize("sizes", [{"../outside": 0}, {"/outside": 0}, {".restored": 0}, {"site.db": 2**50}])
def test_a_list_of_files_that_leaves_the_site_or_fills_the_disk_is_refused(sizes, office, monkeypatch):
    monkeypatch.setattr(
        archive.Contents, "model_dump_json", lambda _: f'{{"made":0,"sizes":{sizes}}}'.replace("'", '"')
    )
    with pytest.raises(ApplianceError, match=r"refused|at most"):
        put_back(office, b"".join(archive.packed({}, 0, PHRASE, Vault(bytes(32)))))


def test_a_restore_undoes_nothing_done_since_and_leaves_no_trace_of_the_removed(office):
    office.add("Ada", "1", face=1)
    office.add("Ben", "2", face=2)
    office.add("Cy", "3")
    with closing(sqlite3.connect(office.folder.database_path)) as database:
        traces = [row[0][:32] for row in database.execute("SELECT crop FROM shots WHERE person = 1")]
        traces += database.execute("SELECT salt FROM people WHERE number = 1").fetchone()
    content = saved(office)
    office.remove("Ada")
    office.change("Ben", factors="credential", cards=["20"])
    cy = office.change("Cy", suspended=True, pin_hash=hash_secret("123456"))
    with office.folder.store() as store:
        store.people.save(cy.model_copy(update={"pin": cy.pin.model_copy(update={"wrong_guesses": 9})}))
    office.add("Di", "2", face=3)
    office.send(Lockdown(on=True))
    office.configure("[door]\nface_alone = 'never'\n")
    before = office.people()
    notes = put_back(office, content)
    assert office.people() == before
    assert all(word in notes for word in ("Ben", "Cy", "Di", "still removed: 1", "lockdown", "config.toml is kept"))
    assert office.folder.config().door.face_alone == "never"
    assert not any(trace in file for file in office.files().values() for trace in traces)
    with office.folder.store() as store:
        assert [number for number, _ in store.faces.templates(store.bundle)] == [4]
    assert office.add("Ed", "5").number == 5
    assert intact(office)


def overwrite_table(site, table):
    with closing(sqlite3.connect(site.database_path)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()
    with site.database_path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("damage", "knows_later"),
    [
        (lambda site: site.key_path.unlink(), True),
        (lambda site: site.key_path.write_bytes(bytes(32)), True),
        (lambda site: next(site.home.glob("*.bundle")).write_bytes(b"spoilt"), True),
        (lambda site: site.config_path.write_text("["), True),
        (lambda site: overwrite_table(site, "log"), True),
        (lambda site: overwrite_table(site, "shots"), True),
        (lambda site: overwrite_table(site, "handles"), True),
        (lambda site: overwrite_table(site, "records"), True),
        (lambda site: overwrite_table(site, "people"), False),
        (lambda site: overwrite_table(site, "settings"), False),
        (lambda site: os.truncate(site.database_path, 100), False),
        (lambda site: site.database_path.unlink(), False),
    ],
)
def test_a_restore_mends_a_site(damage, knows_later, office):
    office.add("Ada", "1")
    office.add("Ben", "2", face=2)
    content = saved(office)
    office.remove("Ada")
    office.change("Ben", cards=["20"])
    office.add("Cy", "3")
    healthy = office.files()
    damage(office.folder)
    damaged = [file for name, file in office.files().items() if file != healthy[name] and name.suffix != ".bundle"]
    notes = put_back(office, content)
    cards = {name: person.valid_cards[0] for name, person in office.people().items()}
    assert cards == ({"Ben": "20", "Cy": "3"} if knows_later else {"Ben": "20"})
    assert knows_later or "User 3" in notes
    assert all(file in office.files().values() for file in damaged)
    with office.folder.store() as store:
        assert store.faces.crops(2) and office.folder.has_bundle(store.bundle) and office.folder.config()
    assert office.add("Di", "4").number == 4
    assert intact(office)


@pytest.mark.parametrize("rows", ["shots", "shots WHERE number = 1", "shot_vectors", "templates"])
def test_rows_that_damage_has_hidden_are_noticed_and_come_back_from_the_backup(rows, office):
    def face():
        with office.folder.store() as store:
            faces = store.faces
            return faces.crops(1), faces.vectors(1, store.bundle), dict(faces.templates(store.bundle)), store.damage()

    office.add("Ben", "2", face=2)
    whole, content = face(), saved(office)
    sql(office, f"DELETE FROM {rows}")
    assert list(face()[-1].faces) == [1]
    put_back(office, content)
    assert face() == whole


def test_a_removal_that_a_power_cut_left_in_the_write_ahead_log_counts(office, new_office):
    office.add("Ada", "1")
    content, cut = saved(office), new_office("cut", create=False)
    with office.folder.store() as store:
        store.people.remove(1)
        shutil.copytree(office.home, cut.home)
    put_back(cut, content)
    assert not cut.people() and intact(cut)


def test_people_of_another_site_are_not_lost(office, new_office):
    office.add("Ada", "1")
    other, twin = new_office("other"), new_office("twin", create=False)
    put_back(twin, saved(office))
    for site, name in ((office, "Ben"), (other, "Cy"), (twin, "Di")):
        site.add(name, "2")
    for site, cause in ((other, "another site"), (twin, "user number 2")):
        before = site.files()
        with pytest.raises(ApplianceError, match=cause):
            put_back(site, saved(office))
        assert site.files() == before


def test_a_spare_board_learns_of_newcomers_and_removals(office, new_office):
    office.add("Ada", "1")
    office.add("Cy", "3")
    spare = new_office("spare")
    put_back(spare, saved(office))
    office.change("Cy", cards=["30"])
    office.remove("Ada")
    office.add("Ben", "1")
    put_back(spare, saved(office))
    assert spare.people() == office.people()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_restore_killed_at_any_step_is_done_or_not_done(office, new_office):
    office.add("Ada", "1")
    content, fresh, outcomes = saved(office), new_office("fresh"), []
    for step in itertools.count(1):
        site = new_office(f"killed-{step}", create=False)
        shutil.copytree(fresh.home, site.home)
        if not (child := os.fork()):
            steps = itertools.count(1)

            def die(event, paths, last=step, steps=steps):
                moves = event == "os.rename" or (event in ("os.remove", "os.rmdir") and ".scratch" not in str(paths[0]))
                if moves and os.path.isabs(paths[0]) and next(steps) == last:  # noqa: PTH117
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                sys.addaudithook(die)
                put_back(site, content)
            finally:
                os._exit(0)
        killed = os.waitpid(child, 0)[1]
        outcomes.append(list(site.people()))
        assert intact(site) and not list(site.home.glob(".*"))
        if not killed:
            break
    assert [key for key, _ in itertools.groupby(outcomes)] == [[], ["Ada"]]
    assert outcomes.count(["Ada"]) > 5


def test_a_backup_replaces_only_a_backup(builtin_site, tmp_path):
    (tmp_path / "notes").write_text("keep me")
    assert "not a backup" in one_error(builtin_site("backup", tmp_path / "notes", stdin="four plain words\n"))
    assert (tmp_path / "notes").read_text() == "keep me"
    for _ in range(2):
        builtin_site("backup", tmp_path / "door.backup", stdin="four plain words\n", status=0)
