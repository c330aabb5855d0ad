"""Floods, hold-ups, a wrong clock and unruly clients."""

import errno
import os
import socket
import sqlite3
import threading
import time
from contextlib import ExitStack, closing, suppress

import gpiod
import pytest

from appliance.app import clock
from appliance.app.control import socket_address
from appliance.app.door_orders import GetStatus, Lockdown, TrustClock
from appliance.app.faults.repeats import ALLOWANCE, RepeatFolder
from appliance.app.people.commands import RemovePerson
from appliance.config.wiring import WiegandConfig
from appliance.daemon import site_watch
from appliance.daemon.outbox import Outbox
from appliance.daemon.server import MOST_CLIENTS, ControlServer
from appliance.domain.errors import StoreFailed, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.domain.reasons import Reason
from appliance.hardware.gpio import WiegandReader
from appliance.hardware.wiegand import card_bits
from appliance.store.database import Database
from support.fake_gpio.board import Board, Request
from support.hand_driven import HandDriven
from support.rig import D0, D1, until


@pytest.fixture
def site(office):
    office.configure("time.trust = 'always'")
    office.add("Ann", "1")
    return office


def test_a_flood_of_unknown_cards_is_counted_raises_an_alarm_and_keeps_nobody_out(site):
    with HandDriven(site) as door:
        assert {door.card(str(1000 + each)).reason for each in range(300)} == {Reason.UNKNOWN_CARD}
        assert door.status().alarms == ["guessing"]
        assert door.card("1").granted and door.released
    refused = [each.facts.get("times", 1) for each in door.logged("decision") if not each.granted]
    assert (len(refused), sum(refused)) == (ALLOWANCE + 1, 300)


@pytest.mark.parametrize("pause", [0.5, 7, 61])
def test_at_any_pace_a_flood_gets_two_entries_a_minute_and_none_goes_uncounted(pause):
    folder, entries, tries = RepeatFolder(), [], int(3600 / pause)
    for index in range(tries):
        event = Event(kind=EventKind.DECISION, granted=False, reason=Reason.UNKNOWN_CARD, monotonic=index * pause)
        entries += folder.due(event.monotonic) + ([] if folder.folds(event) else [event])
    entries += folder.due(10**6)
    assert len(entries) <= ALLOWANCE + 2 * 60
    assert sum(each.facts.get("times", 1) for each in entries) == tries


def test_an_old_read_opens_nothing_and_is_logged(site):
    with HandDriven(site) as door:
        assert door.card("1", age=3.1).reason == Reason.TOO_LATE
        assert not door.lock.changes
        assert [each.reason for each in door.logged("decision")] == [Reason.TOO_LATE]


def test_a_read_that_grows_old_behind_another_writer_opens_nothing(site):
    with (
        HandDriven(site) as door,
        closing(sqlite3.connect(site.folder.database_path, check_same_thread=False)) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.4, other.rollback).start()
        assert door.card("1", age=2.8).reason == Reason.TOO_LATE
        assert not door.lock.changes
        assert [each.granted for each in door.logged("decision")] == [False]


def test_a_wiegand_read_bears_the_time_of_its_pulses(tmp_path, monkeypatch):
    monkeypatch.setattr(gpiod, "request_lines", Request)
    reads, go_on = [], threading.Event()

    def deliver(read, at):
        reads.append(at)
        go_on.wait()

    with closing(WiegandReader(str(tmp_path), WiegandConfig(d0=D0, d1=D1), deliver, print)):
        Board(tmp_path).wiegand(D0, D1, card_bits(1, 26))
        until(lambda: reads)
        Board(tmp_path).wiegand(D0, D1, card_bits(2, 26))
        held_until = time.monotonic()
        go_on.set()
        until(lambda: len(reads) == 2)
    assert reads[0] < reads[1] < held_until


def test_a_card_does_not_wait_for_a_wipe_that_a_reader_holds_up(site):
    leaver = site.add("Ben", "2")

    def remove():
        with suppress(Unavailable):
            door.writer.run(RemovePerson(person=leaver.id), "a test")

    with HandDriven(site) as door, closing(sqlite3.connect(site.folder.database_path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM log").fetchall()
        removal = threading.Thread(target=remove)
        removal.start()
        until(door.writer._tidying.locked)
        assert door.card("1").granted and removal.is_alive()
        reader.rollback()
        removal.join()


def test_an_inspection_gives_way_to_a_removal_and_is_made_again(site, monkeypatch):
    leaver, inspecting, check = site.add("Ben", "2"), threading.Event(), Database.require_sound

    def endless(database):
        inspecting.set()
        database.run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1e9) SELECT count(*) FROM n")
        raise StoreFailed("it ran to its end")

    monkeypatch.setattr(site_watch, "REST", 0)
    with HandDriven(site) as door:
        monkeypatch.setattr(Database, "require_sound", endless)
        door.daemon.watch.inspect_soon()
        watch = threading.Thread(target=door.daemon.watch.look)
        watch.start()
        until(inspecting.is_set)
        door.send(RemovePerson(person=leaver.id))
        watch.join()
        assert not door.daemon.watch.faults
        checked = []
        monkeypatch.setattr(Database, "require_sound", lambda database: checked.append(check(database)))
        assert not door.status().faults and checked


def test_a_clock_behind_the_log_is_not_trusted_even_after_a_restart(site, monkeypatch):
    site.configure("time.trust = 'always'\ndoor.free_access = 'all'\nschedules.all = 'daily'")
    site.change(site.add("Gone", "2").id, valid_until="2020-01-01")
    monkeypatch.setattr(time, "time", lambda: 86400.0)
    for _ in range(2):
        with HandDriven(site) as door:
            assert door.card("2").reason == Reason.CLOCK_UNTRUSTED
            assert not door.status().clock_trusted and not door.released
            assert door.card("1").granted


@pytest.mark.parametrize("by", ["the network", "an operator"])
def test_a_clock_that_once_ran_ahead_is_trusted_again(by, site, monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "SYNCHRONISED", tmp_path / "synchronized")
    clock.SYNCHRONISED.touch()
    os.utime(clock.SYNCHRONISED, (0, 0))
    with site.folder.store() as store:
        store.log.add(Event(kind=EventKind.EXIT, time=4e9))
    with HandDriven(site) as door:
        assert not door.status().clock_trusted
        clock.SYNCHRONISED.touch() if by == "the network" else door.send(TrustClock())
        assert door.status().clock_trusted
    clock.SYNCHRONISED.unlink(missing_ok=True)
    with HandDriven(site) as door:
        assert door.status().clock_trusted


def test_the_socket_outlives_a_failed_accept_and_idle_clients(site, monkeypatch):
    accept, errors = socket.socket.accept, [OSError(errno.EMFILE, "too many open files")]

    def fails_once(listener):
        if errors:
            raise errors.pop()
        return accept(listener)

    monkeypatch.setattr(socket.socket, "accept", fails_once)
    with HandDriven(site) as door, closing(ControlServer(site.folder, door.daemon)), ExitStack() as idle:
        with socket_address(site.folder) as address:
            for _ in range(MOST_CLIENTS + 5):
                idle.enter_context(socket.socket(socket.AF_UNIX)).connect(address)
        site.send(Lockdown(on=True))
        door.settle()
        assert site.send(GetStatus()).door == "lockdown"


def test_a_listener_that_fails_once_hears_the_next_event(caplog):
    heard = []
    with closing(Outbox(lambda event: heard.append(1 / int(event.state)))) as outbox:
        for state in "01":
            outbox.post(Event(kind=EventKind.EXIT, state=state))
    assert heard == [1] and "ZeroDivisionError" in caplog.text
