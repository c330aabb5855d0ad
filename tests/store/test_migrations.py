"""Upgrading a database that release 0.1.0 made and used. `used-log.jsonl` is what that release printed of its log."""

import itertools
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from appliance.app.accounts.login import ReadAccounts, password_matches
from appliance.app.control import right_to_write
from appliance.app.log.queries import CheckLog
from appliance.app.people.queries import ListPeople
from appliance.app.state import SiteState
from appliance.arrays import unpack
from appliance.daemon.server import ControlServer
from appliance.domain.reasons import Reason
from appliance.recognition.networks import Networks
from appliance.store import database
from appliance.store.database import SCHEMA_VERSION
from support.drawn import PASSPHRASE, drawn
from support.sites import Site, json_lines, one_error

RELEASED = Path(__file__).parents[1] / "formats/0.1.0"
NAMES = ["Ada", "李雷", "Three shots", "No crops", "Card", "Suspended"]


def used_site(folder):
    site = Site(Path(shutil.copytree(RELEASED / "site", folder)))
    shutil.copy(RELEASED / "used.db", site.folder.database_path)
    return site


@pytest.fixture
def old(tmp_path):
    return used_site(tmp_path / "site")


def sql(site, script):
    with closing(sqlite3.connect(site.folder.database_path)) as connection:
        if script.startswith(("SELECT", "PRAGMA")):
            return connection.execute(script).fetchall()
        return connection.executescript(script)


def test_the_log_says_all_that_it_said_before(old):
    before, after = json_lines((RELEASED / "used-log.jsonl").read_text()), old.json("log", status=0)
    assert [entry["event"] for entry in after[len(before) :]] == ["upgraded"]
    for was, now in zip(before, after, strict=False):
        assert datetime.fromisoformat(was.pop("time")) == datetime.fromisoformat(now["time"])
        assert was.items() <= now.items()
        assert (now["actor"], now["door"], "code" in now) == (was.get("by"), "door", "reason" in was)
        assert now.get("code") != "other"
    assert len({entry["id"] for entry in after}) == len(after)
    assert [entry["person"] for entry in old.json("log", "--granted")] == ["Card"]
    old("log", "--check", status=0)


def test_the_door_decides_as_before(old, hall):
    with old.running("--camera", hall) as daemon:
        assert old.json("people", "show", "Card")[0]["wrong_pins"] == 1
        for words, reason in (
            (["--card", "41"], Reason.CREDENTIAL),
            (["--user", "6"], Reason.CREDENTIAL),
            (["--card", "42"], Reason.SUSPENDED),
            (["--card", "3"], Reason.UNKNOWN_CARD),
        ):
            old("present", *words, stdin="246810\n", status=0)
            assert daemon.wait_for("decision")["reason"] == reason


def test_summed_faces_stay_the_same_and_can_be_taken_apart(old):
    templates = sql(old, "SELECT * FROM templates")
    assert [len(old.json("people", "show", name)[0]["shots"]) for name in NAMES] == [1, 1, 3, 1, 0, 0]
    assert sql(old, "SELECT * FROM templates") == templates
    with closing(SiteState(old.folder)) as state:
        networks = Networks.load(state.bundle)
        for number in (1, 4, 5):
            shares = [unpack(each.vectors) for each in state.store.faces.vectors(number, state.bundle.id).values()]
            assert np.allclose(
                sum(each["eigenface"] for each in shares), state.template(number)["eigenface"], atol=1e-6
            )
    old("people", "set", "Three shots", "--drop-shot", "1", "--drop-shot", "3", status=0)
    with closing(SiteState(old.folder)) as state:
        accepted = [state.gallery.best(networks.experts.describe(drawn(seed)), 4).accepted for seed in (5, 6, 7)]
    assert accepted == [False, True, False]


@pytest.mark.parametrize(
    ("edit", "faults"),
    [
        ("UPDATE log SET person = 7 WHERE sequence = 13", ["entry 13 has been altered"]),
        ("UPDATE log SET details = x'ff' WHERE sequence = 13", ["entry 13 has been altered"]),
        ("UPDATE log SET time = 0 WHERE sequence = 25", ["entry 25 has been altered"]),
        ("DELETE FROM log WHERE sequence = 4", ["entry 4 is missing"]),
        ("DELETE FROM log WHERE sequence < 3", ["entries 1 to 2 are missing"]),
        ("DELETE FROM log WHERE sequence > 22", ["entries 23 to 25 are missing"]),
        ("DELETE FROM log WHERE sequence = 25; DELETE FROM settings WHERE name = 'log_end'", ["entry 25 has been"]),
    ],
)
def test_an_upgrade_does_not_launder_an_edited_log(edit, faults, old):
    sql(old, edit)
    found = old.send(CheckLog()).faults
    assert len(found) == len(faults) and all(map(str.startswith, found, faults)), found


@pytest.mark.parametrize("table", ["records", "templates", "crops"])
def test_one_damaged_person_keeps_nobody_else_from_being_upgraded(table, old, tmp_path):
    sql(old, f"UPDATE {table} SET sealed = zeroblob(length(sealed)) WHERE person = 1")
    assert len(old.json("people", "show", "Three shots", status=0)[0]["shots"]) == 3
    assert "damaged" in old("backup", tmp_path / "backup", stdin=PASSPHRASE, status=0).stderr


@pytest.mark.parametrize("table", ["log", "crops", "templates", "lookups"])
def test_a_restore_onto_a_damaged_old_site_keeps_what_the_site_knows(table, old):
    ((page,),) = sql(old, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    with old.folder.database_path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    old("restore", RELEASED / "site.backup", stdin=PASSPHRASE, status=0)
    assert old.names() == NAMES and old.person("Suspended").suspended and old.person("Ada").spectra
    assert list(old.home.glob("replaced-*/site.db"))
    old("log", "--check", status=0)


def test_a_database_in_use_by_another_daemon_is_not_upgraded_under_it(old):
    with right_to_write(old.folder), closing(ControlServer(old.folder, host=None)):
        assert "restart the daemon" in one_error(old("people", "list"))
    assert sql(old, "PRAGMA user_version") == [(1,)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_upgrade_killed_at_any_statement_is_done_or_not_begun(tmp_path):
    versions, connect = [], sqlite3.connect
    for last in itertools.count(1, 3):
        site = used_site(tmp_path / str(last))
        if not (child := os.fork()):
            statements = itertools.count(1)

            def dying(*given, last=last, statements=statements, **more):
                connection = connect(*given, **more)
                connection.set_trace_callback(
                    lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL)
                )
                return connection

            try:
                database.sqlite3.connect = dying
                site.send(ListPeople())
            finally:
                os._exit(0)
        killed = os.waitpid(child, 0)[1]
        versions += sql(site, "PRAGMA user_version")[0]
        assert [person.name for person in site.send(ListPeople())] == NAMES
        assert site.send(CheckLog()).faults == () and sql(site, "SELECT count(*) FROM log") == [(26,)]
        shutil.rmtree(site.home)
        if not killed:
            break
    assert [key for key, _ in itertools.groupby(versions)] == [1, SCHEMA_VERSION] and versions.count(1) > 20


def test_the_consoles_password_becomes_the_first_owners(old):
    released = (
        "scrypt$2066fd25c96d3ededd1139207514c208$e0d3ae421aa63ec741de9a2e84d8f9d0c96e13b6dba44cf7b0"
        "cd7147e7b2a70bf6290f4f74b170c55972008032ca31619ede9c0977ed65066fd210fb3e7dd7c8"
    )
    sql(old, f"INSERT INTO settings VALUES ('console_password', '{released}')")
    (owner,) = old.send(ReadAccounts()).operators
    assert (owner.name, owner.role) == ("owner", "owner")
    assert password_matches("the old pässword", owner.password_hash)
    assert not password_matches("another password", owner.password_hash)
