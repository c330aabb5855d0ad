"""The loop that drives the lock. It waits on nothing else: not on vision, the database, a reader or a listener."""

import queue
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

from appliance.access.decision import Decision
from appliance.access.door import Door, DoorState
from appliance.app.clock import local_time
from appliance.config.door import DoorSections
from appliance.daemon.controller import AttemptTag
from appliance.daemon.outbox import Listener
from appliance.domain.event import Event, EventKind, EventReason
from appliance.domain.kinds import Input
from appliance.hardware.lock import Lock
from appliance.integrations.systemd import Notifier

Step: TypeAlias = Callable[[float], object]
SCHEDULE_SECONDS = 1.0  # The wall clock can jump, so free access is looked up afresh and never timed.


class DoorLoop:
    """Runs the door's state machine on one thread, drives the lock from it, and reports each change."""

    def __init__(
        self, config: DoorSections, lock: Lock, report: Listener, latest_logged: Callable[[], float] = float
    ) -> None:
        """A clock behind the time that `latest_logged` gives opens no schedule."""
        self._latest_logged = latest_logged
        self.door = Door(config.door)
        self.state = DoorState()  # Any thread may read it.
        # These run in the loop, so they must return at once.
        self.signals: list[Callable[[DoorState], None]] = []
        self.admissions: list[Callable[[str | None], None]] = []  # Each gets the card of whoever is let in.
        self.unused_grants: list[Callable[[], None]] = []  # Each is told when a grant runs out with the door shut.
        self._config, self._lock, self._report = config, lock, report
        # This queue, unlike the others, may be written from a signal handler.
        self._steps: queue.SimpleQueue[Step | None] = queue.SimpleQueue()
        self._maybe_released = False
        self._attempt: str | None = None  # The id of the attempt that this turn is about.

    def decide(self, decision: Decision, tag: AttemptTag) -> None:
        def step(now: float) -> None:
            self._attempt = tag.id
            if self.door.decide(decision, now) and decision.person:
                for admit in self.admissions:
                    admit(tag.card or next(iter(decision.person.valid_cards), None))

        self._steps.put(step)

    def sense(self, name: Input, active: bool) -> None:
        self._steps.put(lambda now: self.door.sense(name, active, now))

    def unlock(self) -> None:
        self._steps.put(self.door.unlock)

    def lock_down(self, on: bool) -> None:
        self._steps.put(lambda _: self.door.lock_down(on))

    def configure(self, config: DoorSections) -> None:
        def step(_: float) -> None:
            self._config, self.door.settings = config, config.door

        self._steps.put(step)

    def stop(self) -> None:
        self._steps.put(None)

    def run(self) -> None:
        """Until stopped. However it ends, the lock is left locked."""
        notifier = Notifier()
        step: Step | None = _nothing
        notifier.send("READY=1")
        try:
            while step:
                now = time.monotonic()
                self.turn(step, now)
                notifier.feed(now)
                step = self._next(min(self.door.due(now), now + min(SCHEDULE_SECONDS, notifier.period)))
        finally:
            self._drive(DoorState())
            notifier.send("STOPPING=1")

    def turn(self, step: Step, now: float) -> None:
        config = self._config
        self.door.free_access = config.is_open(config.door.free_access, local_time(config.time, self._latest_logged()))
        self._attempt = None
        step(now)
        before, self.state = self.state, self.door.tick(now)
        if self.state != before:
            self._drive(self.state)
            for show in self.signals:
                show(self.state)
            if before.cause == "grant" and not (self.state.released or self.door.used):
                for tell in self.unused_grants:
                    tell()
            for event in _changes(before, self.state, self._attempt):
                self._report(event)

    def _next(self, due: float) -> Step | None:
        try:
            return self._steps.get(timeout=max(0, due - time.monotonic()))
        except queue.Empty:
            return _nothing

    def _drive(self, state: DoorState) -> None:
        # Ordered so that a call that fails is always followed by a relock.
        if state.released and not self._maybe_released:
            self._maybe_released = True
            self._lock.release()
            reason = EventReason(str(state.cause))
            self._report(Event(kind=EventKind.LOCK, state="released", reason=reason, attempt=self._attempt))
        elif self._maybe_released and not state.released:
            self._lock.relock()
            self._maybe_released = False
            self._report(Event(kind=EventKind.LOCK, state="locked"))


def _nothing(now: float) -> None:
    """Only time has passed."""


def _changes(before: DoorState, after: DoorState, attempt: str | None) -> Iterator[Event]:
    if "exit" in after.active - before.active:
        yield Event(kind=EventKind.EXIT, state="pressed")
    if "contact" in before.active ^ after.active:
        yield Event(kind=EventKind.CONTACT, state="open" if "contact" in after.active else "closed")
    for alarm in sorted(before.alarms ^ after.alarms):
        state = "on" if alarm in after.alarms else "off"
        yield Event(kind=EventKind.ALARM, state=state, reason=EventReason(alarm), attempt=attempt)
