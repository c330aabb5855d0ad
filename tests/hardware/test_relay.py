"""The daemon on the fake GPIO chip: every level that it drives, and every input."""

import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import gpiod
import pytest

from appliance.app.door_orders import GetStatus, Swipe, Unlock
from appliance.config.wiring import Line
from appliance.domain.reasons import Reason
from appliance.hardware.gpio import GpioLock
from appliance.hardware.simulated import SimulatedLock
from appliance.hardware.wiegand import KEYS, card_bits
from support.fake_gpio.board import Board, Request
from support.rig import BUZZER, CARD, CONTACT, D0, D1, EXIT, FIRE, LED, RELAY, TAMPER, WIRING, until
from support.sites import one_error

LONG = "[door]\nrelease_seconds = 120\n"
POLARITIES = [("high", 0, 1), ("low", 1, 0)]


@pytest.mark.parametrize("kind", ["simulated", "high", "low"])
def test_every_lock_starts_locked_and_does_as_it_is_told(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(gpiod, "request_lines", Request)
    lock = SimulatedLock() if kind == "simulated" else GpioLock(str(tmp_path), "lock", Line(pin=RELAY, active=kind))

    def states():
        if kind == "simulated":
            return [False, *(released for _, released in lock.changes)]
        return [level == (kind == "high") for level, _ in Board(tmp_path).history(RELAY)]

    assert states() == [False]
    for act in (lock.relock, lock.release, lock.release, lock.relock):
        act()
    assert states() == [False, False, True, True, False]


@pytest.mark.parametrize(("active", "locked", "released"), POLARITIES)
def test_no_active_level_at_start_stop_restart_or_error(active, locked, released, rig):
    rig.configure(LONG + WIRING, active)
    rig.board.set(EXIT, 0)  # Stuck down since before the start.
    with rig.running() as daemon:
        assert rig.order(GetStatus()).lock == "locked"
    assert daemon.process.returncode == 0
    assert rig.board.changes(RELAY) == [locked]
    with rig.running() as daemon:
        rig.order(Unlock())
        daemon.wait_for("lock", state="released")
        rig.board.unplug(FIRE)
        assert daemon.process.wait(60) == 2
    assert rig.board.changes(RELAY) == [locked, released, locked]


@pytest.mark.parametrize(("active", "locked", "released"), POLARITIES)
def test_the_stop_command_relocks_after_a_kill_whatever_became_of_the_config(active, locked, released, rig):
    rig.configure(LONG, active)
    with rig.running() as daemon:
        rig.order(Swipe(card=str(CARD)))
        daemon.wait_for("lock", state="released")
        daemon.process.kill()
    assert rig.board.changes(RELAY) == [locked, released]
    rig.configure(active="low") if active == "high" else rig.site.configure("[lock")
    imported = rig("relock", status=0, PYTHONPROFILEIMPORTTIME=1).stderr.split()
    assert rig.board.changes(RELAY) == [locked, released, locked]
    assert "appliance.hardware.gpio" in imported
    assert not {"numpy", "cv2", "onnxruntime"} & set(imported)


def test_a_start_on_another_pin_relocks_the_one_left_behind(rig):
    rig.configure(LONG)
    with rig.running() as daemon:
        rig.order(Unlock())
        daemon.wait_for("lock", state="released")
        assert "holds it" in one_error(rig("relock"))
        daemon.process.kill()
    rig.configure(pin=4)
    with rig.running():
        assert (rig.board.changes(RELAY), rig.board.changes(4)) == ([0, 1, 0], [0])


def test_a_relay_is_not_driven_until_its_polarity_is_stated(rig):
    rig.site.configure(f'[gpio]\nchip = "{rig.board.folder}"\n[lock]\nkind = "gpio"\npin = {RELAY}')
    assert "lock.active" in one_error(rig("run", "--camera", rig.hall))
    rig("relock", status=0)
    assert rig.board.history(RELAY) == []


def test_cards_keys_switches_and_alarms(rig):
    rig.configure(LONG + WIRING)
    board = rig.board
    rig("people", "set", "Ann", "--card", "1:1", "--pin", stdin="246810\n", status=0)
    with rig.running() as daemon:

        def walk_through():
            daemon.wait_for("lock", state="released")
            assert board.changes(RELAY)[-1] == until(lambda: board.changes(LED)[-1]) == 1
            board.set(CONTACT, 1)
            board.set(CONTACT, 0)
            daemon.wait_for("lock", state="locked")

        board.set(CONTACT, 1)
        daemon.wait_for("alarm", state="on", reason="forced")
        status = rig.order(GetStatus())
        assert (status.contact, status.alarms, board.changes(BUZZER)) == ("open", ["forced"], [0, 1])
        board.set(CONTACT, 0)
        board.set(TAMPER, 0)
        daemon.wait_for("alarm", state="on", reason="tamper")
        board.wiegand(D0, D1, card_bits(CARD, 26)[:-1] + "1")
        assert "26 bits" in daemon.wait_for("fault")["reason"]
        for frames in ([card_bits(CARD, 26)], [card_bits(CARD, 34)], [f"{KEYS.index(key):04b}" for key in "1#246810#"]):
            board.wiegand(D0, D1, *frames)
            assert daemon.wait_for("decision", source="Wiegand reader")["person"] == "Ann"
            walk_through()
    assert board.changes(RELAY) == [0, 1] * 3 + [0]
    assert {"contact", "alarm", "lock"} <= {entry["event"] for entry in rig.site.json("log")}


@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL])
def test_cards_the_button_and_the_relock_go_on_without_vision(blow, rig):
    rig.configure("[door]\nrelease_seconds = 0.1\n" + WIRING)
    with rig.running() as daemon:
        daemon.wait_for("vision", state="ready")
        os.kill(daemon.children()[0], blow)
        for act in (lambda: rig.board.wiegand(D0, D1, card_bits(CARD, 26)), lambda: rig.board.set(EXIT, 0)):
            act()
            daemon.wait_for("lock", state="released")
            daemon.wait_for("lock", state="locked")
        loaded = Path(f"/proc/{daemon.process.pid}/maps").read_text()
        assert not [name for name in ("/cv2/", "/av/", "onnxruntime") if name in loaded]
    assert rig.board.changes(RELAY) == [0, 1, 0, 1, 0]


def test_with_no_log_nobody_gets_in_yet_everybody_gets_out(rig):
    rig.configure("[door]\nrelease_seconds = 0.1\n" + WIRING)
    with rig.running() as daemon, closing(sqlite3.connect(rig.site.folder.database_path, timeout=60)) as database:
        database.execute("CREATE TRIGGER full BEFORE INSERT ON log BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
        rig.order(Swipe(card=str(CARD)))
        daemon.wait_for("decision", reason=Reason.LOG_FAILED)
        assert "disk is full" in one_error(rig("unlock"))
        assert rig.board.changes(RELAY) == [0]
        database.execute("BEGIN IMMEDIATE")  # Now every write hangs, too.
        rig.board.set(EXIT, 0)
        daemon.wait_for("lock", state="released", reason="exit button")
        daemon.wait_for("lock", state="locked")
        rig.board.set(FIRE, 0)
        daemon.wait_for("lock", state="released", reason="fire")
        database.rollback()
    assert rig.board.changes(RELAY) == [0, 1, 0, 1, 0]
