"""A site wired to the fake GPIO chip."""

import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from appliance.app.enrolment.command import Enrol
from support.fake_gpio.board import Board
from support.sites import PATIENCE, Site

FAKE_GPIO = Path(__file__).parent / "fake_gpio"
RELAY, EXIT, CONTACT, TAMPER, FIRE, LED, BUZZER, D0, D1 = 17, 27, 22, 23, 24, 5, 6, 20, 21
CARD = 1 << 16 | 1  # Facility 1, card 1.
WIRING = f"""
[inputs]
exit = {{ pin = {EXIT}, active = "low" }}
contact = {{ pin = {CONTACT}, active = "high" }}
tamper = {{ pin = {TAMPER}, active = "low" }}
fire = {{ pin = {FIRE}, active = "low" }}
[outputs]
led = {{ pin = {LED}, active = "high" }}
buzzer = {{ pin = {BUZZER}, active = "high" }}
[wiegand]
d0 = {D0}
d1 = {D1}
"""


def empty_hall(folder):
    """Five minutes of nobody, as a folder of frames."""
    folder.mkdir(exist_ok=True)
    cv2.imwrite(str(folder / "0.png"), np.full((48, 64, 3), 90, np.uint8))
    for index in range(1, 3000):
        (folder / f"{index}.png").hardlink_to(folder / "0.png")
    return folder


def until(look):
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return seen


@dataclass
class Rig:
    site: Site
    board: Board
    hall: Path

    @classmethod
    def create(cls, site, chip, hall):
        """Ann enters by card alone, and the door is shut."""
        chip.mkdir()
        rig = cls(site, Board(chip), hall)
        rig.board.set(CONTACT, 0)
        site.send(Enrol(name="Ann", consent="for a test", factors="credential", cards=[str(CARD)]))
        return rig

    def configure(self, more="", active="high", pin=RELAY):
        relay = f'[lock]\nkind = "gpio"\npin = {pin}\nactive = "{active}"'
        self.site.configure(f'{more}\n[gpio]\nchip = "{self.board.folder}"\n{relay}')

    def __call__(self, *words, **options):
        return self.site(*words, PYTHONPATH=FAKE_GPIO, **options)

    @contextmanager
    def running(self, *words, **environment):
        with self.site.running("--camera", self.hall, *words, PYTHONPATH=FAKE_GPIO, **environment) as daemon:
            yield daemon

    def order(self, request):
        return self.site.send(request)

    def amend(self, name="Ann", **fields):
        return self.site.change(name, **fields)
