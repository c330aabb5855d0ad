"""The door's state: why the lock is released, when that ends, and which alarms stand."""

from collections import deque
from dataclasses import dataclass
from math import inf

from appliance.access.decision import Decision
from appliance.config.door import DoorConfig
from appliance.domain.kinds import Alarm, Cause, Input
from appliance.domain.reasons import Reason

LATCH_SECONDS = 1.0  # A door pulled at the last moment moves its contact after the relock.
BEEP_SECONDS = 0.3
LOST_CARD_SECONDS = 30.0  # How long the alarm stands after a lost card was tried.
# This many wrong cards, PINs or passes within this time raise an alarm, which then stands for as long again.
GUESSES, GUESSING_SECONDS = 10, 300.0
WRONG_GUESS = (Reason.UNKNOWN_CARD, Reason.UNKNOWN_PASS, Reason.WRONG_PIN)


@dataclass(frozen=True)
class DoorState:
    """The door at one moment: the lock, the inputs, the alarms and the buzzer."""

    cause: Cause | None = None  # Of the release. None is locked.
    lockdown: bool = False
    active: frozenset[Input] = frozenset()  # An active contact is an open door.
    alarms: frozenset[Alarm] = frozenset()
    buzzing: bool = False

    @property
    def released(self) -> bool:
        return self.cause is not None


class Door:
    """The door's state machine. Call `tick` after every other call, and at `due`. Times are monotonic."""

    def __init__(self, settings: DoorConfig) -> None:
        self.settings = settings
        self.free_access = False
        self._lockdown = False
        self._active: set[Input] = set()
        self._entry: Cause = "grant"
        self._entry_until = self._exit_until = self._beep_until = self._latched_at = self._lost_card_until = -inf
        self._held_at = inf
        self._guessed_at = deque([-inf] * GUESSES, maxlen=GUESSES)
        self._guessing_until = -inf
        self._was_released = self._forced = False
        self._opened_since_release = False

    def decide(self, decision: Decision, now: float) -> bool:
        """Whether it lets someone in."""
        if decision.granted and decision.person:
            return self._admit("grant", self.settings.seconds(decision.person.extended), now)
        self._beep_until = now + BEEP_SECONDS
        if decision.reason == Reason.LOST_CARD:
            self._lost_card_until = now + LOST_CARD_SECONDS
        elif decision.reason in WRONG_GUESS:
            self._guessed_at.append(now)
            if now - self._guessed_at[0] < GUESSING_SECONDS:
                self._guessing_until = now + GUESSING_SECONDS
        return False

    def unlock(self, now: float) -> bool:
        return self._admit("unlock order", self.settings.release_seconds, now)

    def lock_down(self, on: bool) -> None:
        self._lockdown = on
        if on:
            self._entry_until = -inf

    def begin_with(self, active: frozenset[Input]) -> None:
        """Inputs found active at the start: a stuck button is no press, and an open door was not seen forced."""
        self._active = set(active)

    def sense(self, name: Input, active: bool, now: float) -> None:
        if active == (name in self._active):
            return
        self._active ^= {name}
        if name == "exit" and active:
            self._exit_until, self._opened_since_release = now + self.settings.release_seconds, False
        elif name == "contact" and active:
            # While the button is held, its wiring releases the lock whatever this machine says.
            allowed = self._cause(now) or self._was_released or now < self._latched_at or "exit" in self._active
            self._forced, self._opened_since_release = not allowed, True
        elif name == "contact":
            self._forced = False
            # A door that falls shut behind one person leaves the next one's release alone.
            if self._opened_since_release:
                self._entry_until = self._exit_until = -inf

    def tick(self, now: float) -> DoorState:
        cause = self._cause(now)
        if self._was_released and not cause:
            self._latched_at = now + LATCH_SECONDS
        self._was_released = cause is not None
        standing_open = "contact" in self._active and not cause
        self._held_at = min(self._held_at, now + self.settings.held_open_seconds) if standing_open else inf
        standing: dict[Alarm, bool] = {
            "fire": "fire" in self._active,
            "tamper": "tamper" in self._active,
            "forced": self._forced and self.settings.forced_alarm,
            "held open": now >= self._held_at,
            "lost card": now < self._lost_card_until,
            "guessing": now < self._guessing_until,
        }
        alarms = frozenset(alarm for alarm, on in standing.items() if on)
        buzzing = bool(alarms - {"fire", "lost card", "guessing"}) or (now < self._beep_until and not cause)
        return DoorState(cause, self._lockdown, frozenset(self._active), alarms, buzzing)

    @property
    def used(self) -> bool:
        """Whether the door was seen to open for the latest release, or stands open."""
        return self._opened_since_release or "contact" in self._active

    def due(self, now: float) -> float:
        """When time alone next changes something."""
        moments = (self._entry_until, self._exit_until, self._beep_until, self._held_at, self._lost_card_until)
        return min((moment for moment in (*moments, self._guessing_until) if moment > now), default=inf)

    def _admit(self, cause: Cause, seconds: float, now: float) -> bool:
        if self._lockdown:
            return False
        self._entry, self._opened_since_release = cause, False
        self._entry_until = max(self._entry_until, now + seconds)
        return True

    def _cause(self, now: float) -> Cause | None:
        """In order of precedence."""
        if "fire" in self._active:
            return "fire"
        if now < self._exit_until:
            return "exit button"
        if self._lockdown:
            return None
        if now < self._entry_until:
            return self._entry
        return "free access" if self.free_access else None
