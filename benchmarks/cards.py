"""A running door with no camera, and how long a card waits there while something else is done."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from harness import COMMAND, Site

from appliance.app import site as folders
from appliance.app.client import Client
from appliance.app.door_orders import Swipe
from appliance.domain.actor import Actor

CARD = "1"
GOAL_SECONDS = 0.1


@dataclass(frozen=True)
class Waits:
    """The seconds that the work took, and those from each swipe to its logged grant."""

    taken: float
    each: list[float]

    @property
    def short(self) -> bool:
        return max(self.each) <= GOAL_SECONDS

    def __str__(self) -> str:
        median, worst = 1000 * statistics.median(self.each), 1000 * max(self.each)
        return f"a card waits {median:.0f} ms in the median, and {worst:.0f} ms at worst"


def issue_card(site: Site) -> None:
    site("enroll", "Card holder", "--factors", "credential", "--card", CARD, "--consent", "benchmark")


@contextmanager
def daemon(site: Site) -> Iterator[int]:
    """Its process id, once it listens."""
    command = [*COMMAND, "run", "--camera", "none"]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL) as process:
        try:
            with Client(folders.Site(site.home), Actor.owner("benchmark")) as client:
                while process.poll() is None and not client.daemon_running():
                    time.sleep(0.02)
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def running_door(site: Site) -> Iterator[None]:
    issue_card(site)
    with daemon(site):
        site("present", "--card", CARD)
        yield


def waits_during(site: Site, work: Callable[[], object]) -> Waits:
    """A card is swiped every 20 ms."""
    waits: list[float] = []
    with ThreadPoolExecutor() as pool, Client(folders.Site(site.home), Actor.owner("benchmark")) as client:
        client.send(Swipe(card=CARD))
        began = time.perf_counter()
        ended = pool.submit(lambda: (work(), time.perf_counter())[1])
        while not (waits and ended.done()):
            swiped = time.perf_counter()
            client.send(Swipe(card=CARD))
            waits.append(time.perf_counter() - swiped)
            time.sleep(0.02)
    return Waits(ended.result() - began, waits)
