"""The loop that drives the lock. It waits on nothing else: not on vision, the database or a listener."""

import queue
import time
from collections.abc import Callable
from typing import TypeAlias

from appliance.access.decision import Decision
from appliance.access.door import Door
from appliance.hardware.lock import Lock
from appliance.service.events import Event, Listener

Step: TypeAlias = Callable[[float], None]


class DoorLoop:
    def __init__(self, door: Door, lock: Lock, report: Listener) -> None:
        self.door = door
        self._lock, self._report = lock, report
        # This queue, unlike the others, may be written from a signal handler.
        self._steps: queue.SimpleQueue[Step | None] = queue.SimpleQueue()
        self._released = False

    def decide(self, decision: Decision) -> None:
        self._steps.put(lambda now: self.door.decide(decision, now))

    def stop(self) -> None:
        self._steps.put(None)

    def run(self) -> None:
        """Until stopped. However it ends, the lock is left locked."""
        try:
            while step := self._next():
                now = time.monotonic()
                step(now)
                self.door.tick(now)
                self._drive(self.door.released)
        finally:
            self._drive(False)

    def _next(self) -> Step | None:
        due = self.door.relock_at
        try:
            return self._steps.get(timeout=None if due is None else max(0, due - time.monotonic()))
        except queue.Empty:
            return self.door.tick

    def _drive(self, released: bool) -> None:
        if released != self._released:
            self._released = released
            (self._lock.release if released else self._lock.relock)()
            self._report(Event("lock", {"state": "released" if released else "locked"}))
