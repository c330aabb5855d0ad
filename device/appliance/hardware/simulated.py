"""A lock and a reader with no wires, for trying the door out."""

import time
from collections import deque
from collections.abc import Callable

from appliance.domain.credential import Card, Credential, Pin


class SimulatedLock:
    def __init__(self) -> None:
        self.changes: deque[tuple[float, bool]] = deque(maxlen=1000)  # Monotonic time, and whether released.

    def release(self) -> None:
        self.changes.append((time.monotonic(), True))

    def relock(self) -> None:
        self.changes.append((time.monotonic(), False))


class SimulatedReader:
    def __init__(self, deliver: Callable[[Credential, str], None]) -> None:
        self._deliver = deliver

    def swipe(self, card: str) -> None:
        self._deliver(Card(card), "simulated reader")

    def type_pin(self, user: int, digits: str) -> None:
        self._deliver(Pin(user, digits), "simulated reader")
