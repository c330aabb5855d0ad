"""Searching the log, its chain, and retention."""

import csv
import io
import sqlite3
import time
import zipfile
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from appliance.app import clock
from appliance.app.history import Filter, as_csv, search
from appliance.app.people.changes import AccessChange, Amend, Remove
from appliance.app.state import SiteState
from appliance.capture.photos import decode
from appliance.daemon import retention
from appliance.daemon.controller import AccessController
from appliance.daemon.retention import DAY, Housekeeper, expire_some
from appliance.domain.credential import Card
from appliance.store import audit

TOMORROW = datetime.now() + timedelta(1)
GRANT, REFUSAL = {"granted": True, "reason": "face recognised"}, {"granted": False, "reason": "100% wrong"}


@pytest.fixture
def logged(office, monkeypatch):
    """1 created, 2 and 3 enrolled, 4 Åda granted, 5 Åda with Ben's card, 6 a stranger, 7 lock."""
    monkeypatch.setattr(audit, "STRETCH", 2)
    office.add("Åda", "1")
    office.add("=Ben", "2")
    with office.folder.store() as store:
        store.log.add("decision", GRANT, 1)
        store.log.add("decision", REFUSAL, 1, 2)
        store.log.add("decision", REFUSAL)
        store.log.add("lock", {"state": "locked"})
    return office


def test_filters(logged):
    expected = {
        Filter(): [1, 2, 3, 4, 5, 6, 7],
        Filter(count=3): [5, 6, 7],
        Filter(count=3, before=5): [2, 3, 4],
        Filter(count=3, before=1): [],
        Filter(person="=ben"): [3, 5],
        Filter(person="åda", count=2): [4, 5],
        Filter(event="Lock"): [7],
        Filter(granted=True): [4],
        Filter(granted=False, person="Åda"): [5],
        Filter(since=TOMORROW): [],
        Filter(until=TOMORROW, count=1): [7],
        Filter(text="ÅD"): [2, 4, 5],
        Filter(text="%"): [5, 6],
        Filter(text="granted"): [4],
        Filter(text="reason"): [],
        Filter(text="' OR 1 --"): [],
    }
    with logged.folder.store() as store:
        assert {wanted: [entry.sequence for entry in search(store, wanted)] for wanted in expected} == expected
        rows = list(csv.DictReader(as_csv(search(store, Filter(person="=Ben")))))
    assert [(row["person"], row["claimed"], row["granted"]) for row in rows] == [
        ("'=Ben", "", ""),
        ("Åda", "'=Ben", "no"),
    ]


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        ("UPDATE log SET person = 2 WHERE sequence = 4", "entry 4 has been altered"),
        ("UPDATE log SET time = time - 1 WHERE sequence = 7", "entry 7 has been altered"),
        ("UPDATE log SET details = x'ff', chain = 5 WHERE sequence = 1", "entry 1 has been altered"),
        ("DELETE FROM log WHERE sequence = 4", "entry 4 is missing"),
        ("DELETE FROM log WHERE sequence < 3", "entries 1 to 2 are missing"),
        ("DELETE FROM log WHERE sequence > 5", "entries 6 to 7 are missing"),
        ("DELETE FROM log", "entries 1 to 7 are missing"),
        ("DELETE FROM log WHERE sequence = 7; DELETE FROM settings WHERE name = 'log_end'", "altered"),
        ("DELETE FROM log; DELETE FROM settings WHERE name = 'log_end'", "altered"),
        ("INSERT INTO log SELECT 0, time, event, person, claimed, details, chain FROM log LIMIT 1", "entry 0"),
    ],
)
def test_the_check_shows_an_edit_even_after_the_door_has_gone_on(edit, fault, logged):
    with closing(sqlite3.connect(logged.folder.database_path)) as database:
        database.executescript(edit)
    with logged.folder.store() as store:
        assert fault in store.log.check().faults[0]
        store.log.add("lock", {})
        assert fault in store.log.check().faults[0]


def test_the_commands(logged, tmp_path):
    logged.do(Remove(name="Åda"))
    assert logged.json("log", "--check", status=0) == [{"event": "checked", "entries": 8, "faults": []}]
    logged("log", "--granted", "--since", "1 Jan 2020", "--csv", tmp_path / "log.csv", status=0)
    (row,) = csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines())
    assert (row["sequence"], row["person"]) == ("4", "(removed user 1)")


def test_an_access_request_holds_theirs_and_nobody_elses(office, tmp_path):
    office.add("Ada", "0047", face=1)
    office.add("Ben", "2")
    with office.folder.store() as store:
        store.log.add("decision", REFUSAL, 1, 2)
    office("people", "export", "ada", "--out", tmp_path / "ada.zip", status=0)
    with zipfile.ZipFile(tmp_path / "ada.zip") as held:
        words = "".join(held.read(name).decode() for name in ("record.txt", "record.json", "log.csv"))
        assert decode(held.read("faces/1-visible.jpg")).shape[:2] == (160, 160)
        assert len(list(csv.DictReader(io.StringIO(held.read("log.csv").decode())))) == 2
    assert "Card: 0047" in words and "signed form" in words and "Ben" not in words


@pytest.fixture
def door(office, monkeypatch):
    """Ada and Ben were enrolled, with faces, while the clock said 1970."""
    office.configure("[time]\ntrust = 'always'\n")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 5.0)
        office.add("Ada", "1", face=1)
        office.add("Ben", "2", face=2)
    with closing(SiteState(office.folder)) as registry:
        yield registry


def run_for(registry, days):
    """Gives those who still have a face."""
    registry.store.usage.advance(0)
    registry.store.usage.advance(days * DAY)
    while expire_some(registry):
        pass
    return [person.name for person in registry.store.people if person.spectra]


def test_only_the_unused_face_is_erased_and_its_card_then_opens_nothing(door, office):
    decisions = []
    controller = AccessController(door, "camera", decisions.append, lambda event: None)
    assert run_for(door, 1094) == ["Ada", "Ben"]
    door.store.log.add("decision", GRANT, 2)
    door.store.log.add("decision", REFUSAL, None, 1)
    assert run_for(door, 2) == ["Ben"]
    assert not door.store.biometrics.crops(1) and not door.template(1) and len(door.gallery) == 1
    controller.present(Card("1"), "reader")
    controller.lose_sight()
    assert [decision.granted for decision in decisions] == [False]
    assert Amend(name="Ada", terms=AccessChange(extended=True)).run(door).factors == "face"
    office.add("Ada", face=1)
    assert run_for(door, 1) == ["Ada", "Ben"]


def test_a_jump_of_the_clock_erases_nothing(door, monkeypatch):
    run_for(door, 1)
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert run_for(door, 1) == ["Ada", "Ben"]
    assert door.store.log.span.start == 1


def test_nothing_is_erased_on_a_clock_that_is_not_trusted(door, office, monkeypatch, tmp_path):
    office.configure("")
    door.config = office.folder.config()
    monkeypatch.setattr(clock, "SYNCHRONISED", tmp_path / "synchronised")
    assert run_for(door, 2000) == ["Ada", "Ben"]
    (tmp_path / "synchronised").touch()
    assert run_for(door, 0) == []


def test_old_entries_go_and_the_chain_holds(door):
    run_for(door, 300)
    door.store.log.add("lock", {})
    run_for(door, 100)
    assert [entry.event for entry in search(door.store, Filter())] == ["lock"]
    assert door.store.log.check() == audit.Verdict(1, ())
    run_for(door, 300)
    assert door.store.log.check() == audit.Verdict(0, ())
    assert door.store.log.add("lock", {}).sequence == 5
    assert door.store.log.check() == audit.Verdict(1, ())


def test_the_housekeeper_counts_time_and_erases(door, monkeypatch):
    monkeypatch.setattr(retention, "FIRST_ROUND_SECONDS", 0.01)
    door.store.usage.advance(0)
    door.store.usage.advance(1095 * DAY - 0.005)
    controller = AccessController(door, "camera", lambda decision: None, lambda event: None)
    deadline = time.monotonic() + 60
    with closing(Housekeeper(controller)):
        while len(door.gallery) and time.monotonic() < deadline:
            time.sleep(0.02)
    assert not any(person.spectra for person in door.store.people)
