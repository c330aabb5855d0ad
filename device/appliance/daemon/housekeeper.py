"""The daemon's thread for erasing what has had its time."""

import time
from collections.abc import Callable

from appliance.app.retention import CountRunningTime, EraseEndedPasses, EraseSomethingDue, ended_passes
from appliance.app.writer import SiteWriter
from appliance.domain.actor import DOOR
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventReason, fault_event
from appliance.hardware.worker import Worker

TICK_SECONDS = 1.0
FIRST_ROUND_SECONDS = 60.0
ROUND_SECONDS = 3600.0
MEND_SECONDS = 60.0
PAUSE_SECONDS = 0.05  # Between steps, for the cards that wait.


class Housekeeper(Worker):
    """Erases ended passes within a second. Once an hour it counts the time run, and erases old faces and entries.

    It also mends the access record.
    """

    def __init__(self, writer: SiteWriter) -> None:
        self._writer = writer
        self._counted_to = time.monotonic()
        self._faults: dict[str, str] = {}  # The last of each job, so that a lasting one is logged once.
        super().__init__()

    def _run(self) -> None:
        first_round = next_round = next_mend = self._counted_to + FIRST_ROUND_SECONDS
        while not self._stopping.wait(TICK_SECONDS):
            self._attempt(self._erase_passes)
            if time.monotonic() >= next_mend and self._writer.keeper.record.behind:
                self._attempt(self._writer.keeper.mend)
                next_mend = time.monotonic() + MEND_SECONDS
            if time.monotonic() >= next_round:
                self._attempt(self._round)
                self._attempt(self._writer.keeper.mend)
                next_round = time.monotonic() + ROUND_SECONDS
        self._attempt(self._erase_passes)
        if next_round != first_round:
            self._attempt(self._count)

    def _attempt(self, job: Callable[[], None]) -> None:
        try:
            job()
            self._faults.pop(job.__name__, None)
        except ApplianceError as error:
            if self._faults.get(job.__name__) != str(error):
                self._faults[job.__name__] = str(error)
                self._writer.record(fault_event(EventReason.STORE_FAILED, f"housekeeping: {error}"))

    def _erase_passes(self) -> None:
        with self._writer.locked() as state:
            due = ended_passes(state)
        if due:
            self._writer.run(EraseEndedPasses(), DOOR)
        self._writer.tidy_up()  # After a pass that was used up at the door.

    def _round(self) -> None:
        self._count()
        while not self._stopping.wait(PAUSE_SECONDS) and self._writer.run(EraseSomethingDue(), DOOR):
            pass

    def _count(self) -> None:
        now = time.monotonic()
        self._writer.run(CountRunningTime(seconds=now - self._counted_to), DOOR)
        self._counted_to = now
