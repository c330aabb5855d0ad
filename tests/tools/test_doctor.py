"""`appliance doctor`, and its walk through the wiring."""

import pytest

from appliance.hardware.wiegand import card_bits
from appliance.tools import doctor
from appliance.tools.wiring_test import WiringTest
from support.rig import CONTACT, D0, D1, EXIT, FIRE, RELAY, TAMPER, WIRING, until
from support.sites import json_lines


def faults(result):
    return {line["check"]: line["cure"] for line in json_lines(result.stdout) if not line["ok"]}


def test_a_sound_site_passes_and_each_fault_comes_with_its_cure(rig, tmp_path):
    rig.configure(WIRING)
    assert not faults(rig("doctor", "--camera", rig.hall, "--json", status=0))
    assert rig.board.changes(RELAY) == [0]
    rig.configure(pin=99)
    rig.site.home.chmod(0o755)
    assert faults(rig("doctor", "--camera", rig.hall, "--json", status=1)).keys() == {"permissions", "wiring"}
    next(rig.site.home.glob("*.bundle")).write_bytes(b"damaged")
    found = faults(rig("doctor", "--camera", tmp_path / "absent.mp4", "--json", status=1))
    assert "models install" in found["bundle"]
    assert "cable" in found["camera"]


@pytest.mark.parametrize(("chip", "own", "other"), [("bcm2712", "rp1", "bcm2835"), ("bcm2711", "bcm2835", "rp1")])
@pytest.mark.parametrize(("persists", "sound"), [("Y", False), ("N", True)])
def test_strict_gpiod_the_clock_and_the_disk(chip, own, other, persists, sound, rig, tmp_path, monkeypatch):
    rig.configure('groups.staff = "days"\nschedules.days = "08:00-18:00"')
    for driver, value in ((own, persists), (other, "Y")):
        setting = tmp_path / f"pinctrl_{driver}/parameters/persist_gpio_outputs"
        setting.parent.mkdir(parents=True)
        setting.write_text(value + "\n")
    monkeypatch.setattr(doctor, "BOARD", tmp_path / "compatible")
    doctor.BOARD.write_text(f"raspberrypi,model-b\0brcm,{chip}\0")
    monkeypatch.setattr(doctor, "KERNEL_MODULES", tmp_path)
    monkeypatch.setattr(doctor, "LEAST_FREE_BYTES", 0 if sound else 2**70)
    monkeypatch.setattr("appliance.app.clock.SYNCHRONISED", tmp_path if sound else tmp_path / "absent")
    with rig.site.client() as client:
        cures = {finding.check: finding.cure for finding in doctor.Doctor(client, str(rig.hall)).examine()}
    assert [cures[check] is None for check in ("strict_gpiod", "clock", "disk")] == [sound] * 3


def test_the_walk_finds_the_input_that_is_wired_backwards(rig):
    rig.configure("[door]\nrelease_seconds = 0.2\n" + WIRING)
    board = rig.board
    board.set(TAMPER, 0)
    acts = {
        "Press": lambda: board.set(EXIT, 0),
        "Let": lambda: board.set(EXIT, 1),
        "Open": lambda: board.set(CONTACT, 1),
        "Close": lambda: board.set(CONTACT, 0),
        "Trip": lambda: board.set(FIRE, 0),
        "Reset": lambda: board.set(FIRE, 1),
        "Present": lambda: board.wiegand(D0, D1, card_bits(4711, 26)),
        "Wait": lambda: None,
    }

    def look(question):
        return until(lambda: 1 in board.changes(RELAY) if "release" in question else board.changes(RELAY)[-1] == 0)

    with rig.running(), rig.site.client() as daemon:
        walk = WiringTest(daemon, rig.site.folder.config(), lambda text: acts[text.split()[0]](), look)
        found = {finding.check: finding for finding in walk.findings()}
    assert [check for check in found if not found[check].cure] == ["relay", "exit", "contact", "fire", "reader"]
    assert "inputs.tamper.active" in found["tamper"].cure
    assert "4711" in found["reader"].detail
