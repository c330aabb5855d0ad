"""Erasing unused faces and old entries. Every decision here is made by the real controller, on real faces."""

import time
from contextlib import closing

import pytest

from appliance.app import clock
from appliance.app.log.queries import search
from appliance.app.people.visitors import IssuePass
from appliance.app.retention import DAY, CountRunningTime, EraseSomethingDue
from appliance.daemon import housekeeper
from appliance.domain.reasons import Reason
from appliance.store.audit import LogCheck
from appliance.store.log.filter import LogFilter
from support.doorstep import Doorstep
from support.rig import until

ADA, BEN = 4, 5  # Among the sample people.


@pytest.fixture
def door(office, monkeypatch):
    """Ada and Ben were enrolled, with faces, while the clock said 1970."""
    office.configure("[time]\ntrust = 'always'\n")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 5.0)
        office.add("Ada", "1", face=ADA)
        office.add("Ben", "2", face=BEN)
    with closing(Doorstep(office)) as door:
        yield door


def run_for(door, days):
    """Gives those who still have a face."""
    for seconds in (0, days * DAY):
        door.send(CountRunningTime(seconds=seconds))
    while door.send(EraseSomethingDue()):
        pass
    return [person.name for person in door.state.store.people if person.spectra]


def test_only_a_grant_keeps_a_face_and_an_erased_one_then_opens_nothing(door, office):
    ada, ben = (office.faces[each][:1] * 4 for each in (ADA, BEN))
    assert door.card_and_face("1", ada).granted
    assert run_for(door, 1094) == ["Ada", "Ben"]
    assert door.card_and_face("2", ben).granted
    assert door.card_and_face("1", ben).reason == Reason.WRONG_FACE
    assert run_for(door, 2) == ["Ben"]
    assert not door.state.store.faces.shots(1) and not door.state.template(1) and len(door.state.gallery) == 1
    assert door.card_and_face("1", ada).reason == Reason.NOT_ENROLLED
    assert door.card_and_face("2", ben).granted
    assert office.person("Ada").factors == "face"
    office.add("Ada", face=ADA, person=office.person("Ada").id)
    assert run_for(door, 1) == ["Ada", "Ben"]


def test_a_jump_of_the_clock_erases_nothing(door, monkeypatch):
    run_for(door, 1)
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert run_for(door, 1) == ["Ada", "Ben"]
    assert door.state.store.log.span.start == 1


def test_erasure_needs_no_trusted_clock(door, office, monkeypatch, tmp_path):
    office.configure("")
    door.state.config = office.folder.config()
    monkeypatch.setattr(clock, "SYNCHRONISED", tmp_path / "synchronised")
    door.send(IssuePass(name="Guest", valid_until="+1h"))
    assert run_for(door, 1094) == ["Ada", "Ben"]
    assert door.state.passes and not door.state.store.log.span
    assert run_for(door, 2) == []
    assert not door.state.passes


def test_old_entries_go_and_the_chain_holds(door):
    log = door.state.store.log
    run_for(door, 300)
    door.card("404")
    run_for(door, 100)
    assert [entry.reason for entry in search(door.state.store, LogFilter())] == [Reason.UNKNOWN_CARD]
    assert log.check() == LogCheck(1, ())
    run_for(door, 300)
    assert log.check() == LogCheck(0, ())
    door.card("404")
    assert (log.span, log.check()) == (range(5, 6), LogCheck(1, ()))


def test_the_housekeeper_counts_time_and_erases(door, monkeypatch):
    monkeypatch.setattr(housekeeper, "FIRST_ROUND_SECONDS", 0)
    monkeypatch.setattr(housekeeper, "TICK_SECONDS", 0.01)
    run_for(door, 1095 - 0.005 / DAY)
    with closing(housekeeper.Housekeeper(door.writer)):
        until(lambda: not len(door.state.gallery))
    assert not any(person.spectra for person in door.state.store.people)
