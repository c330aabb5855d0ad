"""Searching the log, its chain, and retention."""

import csv
import io
import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from appliance.app.log.export import ExportLog
from appliance.app.log.queries import SearchLog
from appliance.capture.photos import decode
from appliance.domain.event import REASONS, Event, EventKind, EventReason, Measures, Named
from appliance.domain.reasons import Reason
from appliance.store import audit

TOMORROW = f"{datetime.now() + timedelta(1):%Y-%m-%d %H:%M}"
LOCKED = Event(kind=EventKind.LOCK, state="locked")


def decision(reason, person=None, claimed=None, **more):
    person, claimed = (number and Named(number=number, name="") for number in (person, claimed))
    fields = {"granted": reason == Reason.FACE, "reason": reason, "measures": Measures(), **more}
    return Event(kind=EventKind.DECISION, person=person, claimed=claimed, **fields)


@pytest.fixture
def logged(office, monkeypatch):
    """1 created, 2 and 3 enrolled, 4 Åda granted, 5 Åda with Ben's card, 6 a stranger, 7 lock."""
    monkeypatch.setattr(audit, "STRETCH", 2)
    office.add("Åda", "1")
    office.add("=Ben", "2")
    with office.folder.store() as store:
        store.log.add(decision(Reason.FACE, 1))
        store.log.add(decision(Reason.WRONG_FACE, 1, 2, message="100% wrong"))
        store.log.add(decision(Reason.NOT_RECOGNISED, message='100% "granted": true'))
        store.log.add(LOCKED)
    return office


def test_filters(logged):
    ada, ben = logged.person("åda").id, logged.person("=ben").id
    expected = {
        SearchLog(): [1, 2, 3, 4, 5, 6, 7],
        SearchLog(count=3): [5, 6, 7],
        SearchLog(count=3, before=5): [2, 3, 4],
        SearchLog(count=3, before=1): [],
        SearchLog(person=ben): [3, 5],
        SearchLog(person=ada, count=2): [4, 5],
        SearchLog(event="lock"): [7],
        SearchLog(granted=True): [4],
        SearchLog(granted=False, person=ada): [5],
        SearchLog(since=TOMORROW): [],
        SearchLog(until=TOMORROW, count=1): [7],
        SearchLog(text="ÅD"): [2, 4, 5],
        SearchLog(text="ada"): [2, 4, 5],
        SearchLog(person="Ada"): [2, 4, 5],
        SearchLog(text="%"): [5, 6],
        SearchLog(text="granted"): [4, 6],
        SearchLog(text="Does not match"): [5],
        SearchLog(text="wrong_face"): [5],
        SearchLog(text="a test"): [1, 2, 3],
        SearchLog(text="measures"): [],
        SearchLog(text="' OR 1 --"): [],
    }
    with logged.client() as client:
        assert {wanted: [entry.sequence for entry in client.send(wanted)] for wanted in expected} == expected
        rows = list(csv.DictReader(map(bytes.decode, client.send(ExportLog(person=ben)))))
    assert [(row["person"], row["claimed"], row["granted"]) for row in rows] == [
        ("'=Ben", "", ""),
        ("Åda", "'=Ben", "no"),
    ]


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        ("UPDATE log SET person = 2 WHERE sequence = 4", "entry 4 has been altered"),
        ("UPDATE log SET granted = 1 WHERE sequence = 5", "entry 5 has been altered"),
        ("UPDATE log SET actor = 'another' WHERE sequence = 2", "entry 2 has been altered"),
        ("UPDATE log SET time = time - 1 WHERE sequence = 7", "entry 7 has been altered"),
        ("UPDATE log SET details = x'ff', chain = 5 WHERE sequence = 1", "entry 1 has been altered"),
        ("DELETE FROM log_index WHERE sequence = 4", "may miss entry 4"),
        ("UPDATE log_index SET claimed = NULL", "may miss entry 5"),
        ("UPDATE log_patterns SET actor = 'another' WHERE event = 'enrolled'", "may miss entry 2"),
        ("DELETE FROM log WHERE sequence = 4", "entry 4 is missing"),
        ("DELETE FROM log WHERE sequence < 3", "entries 1 to 2 are missing"),
        ("DELETE FROM log WHERE sequence > 5", "entries 6 to 7 are missing"),
        ("DELETE FROM log", "entries 1 to 7 are missing"),
        ("DELETE FROM log WHERE sequence = 7; DELETE FROM settings WHERE name = 'log_end'", "altered"),
        ("DELETE FROM log; DELETE FROM settings WHERE name = 'log_end'", "altered"),
        (
            "INSERT INTO log SELECT 0, id, time, door, actor, event, attempt, granted, reason, person, claimed, "
            "nearest, details, chain FROM log LIMIT 1",
            "entry 0",
        ),
    ],
)
def test_the_check_shows_an_edit_even_after_the_door_has_gone_on(edit, fault, logged):
    with closing(sqlite3.connect(logged.folder.database_path)) as database:
        database.executescript(edit)
    with logged.folder.store() as store:
        assert fault in store.log.check().faults[0]
        store.log.add(LOCKED)
        assert fault in store.log.check().faults[0]


def test_the_commands(logged, tmp_path):
    logged.remove("Åda")
    assert logged.json("log", "--check", status=0) == [{"event": "checked", "entries": 8, "faults": []}]
    logged("log", "--granted", "--since", "1 Jan 2020", "--csv", tmp_path / "log.csv", status=0)
    (row,) = csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines())
    assert (row["sequence"], row["person"]) == ("4", "(removed user 1)")


def test_an_access_request_holds_theirs_and_nobody_elses(office, tmp_path):
    office.add("Ada", "0047", face=1)
    office.add("Ben", "2")
    with office.folder.store() as store:
        store.log.add(decision(Reason.WRONG_FACE, 1, 2, message="100% wrong"))
    office("people", "export", "ada", "--out", tmp_path / "ada.zip", status=0)
    with zipfile.ZipFile(tmp_path / "ada.zip") as held:
        words = "".join(held.read(name).decode() for name in ("record.txt", "record.json", "log.csv"))
        assert decode(held.read("faces/1-visible.jpg")).shape[:2] == (160, 160)
        assert len(list(csv.DictReader(io.StringIO(held.read("log.csv").decode())))) == 2
    assert "Card: 0047" in words and "signed form" in words and "Ben" not in words


def test_every_reason_has_a_code_of_its_own_that_reads_back(office):
    assert len(REASONS) == len(Reason) + len(EventReason)
    with office.folder.store() as store:
        for reason in REASONS.values():
            store.log.add(Event(kind=EventKind.FAULT, reason=reason, message=None))
        assert [code for (code,) in store.database.run("SELECT reason FROM log WHERE event = 'fault'")] == list(REASONS)
    assert [(line["code"], line["reason"]) for line in office.json("log", "--event", "fault")] == list(REASONS.items())


def test_a_change_records_old_and_new_values_and_no_name_or_card(office):
    office.add("Philippa", "90817263", staff_id="E-5512")
    for words in (["--suspend"], ["--resume"], ["--card", "55443322"], ["--name", "Pippa"], ["--until", "2030-03-01"]):
        office("people", "set", "E-5512", *words, status=0, SUDO_USER="pi")
    lines = office.json("log", "--event", "changed")
    assert {(line["person"], line["actor"], line["door"]) for line in lines} == {("Pippa", "pi", "door")}
    suspend, resume, swap, rename, until = (
        (each["field"], each["old"], each["new"]) for (each,) in (line["changes"] for line in lines)
    )
    assert (suspend, resume) == (("suspended", False, True), ("suspended", True, False))
    assert until == ("valid_until", None, "2030-03-01")
    assert (swap[0], rename[0]) == ("cards", "name") and swap[1] != swap[2] and rename[1] != rename[2]
    assert f"55443322 ({swap[2][0]} in the log)" in office("people", "show", "Pippa").stdout
    assert "changed Pippa: suspended yes -> no, by pi" in office("log").stdout
    stored = b"".join(office.files().values())
    assert not [secret for secret in (b"Philippa", b"Pippa", b"90817263", b"55443322", b"E-5512") if secret in stored]
