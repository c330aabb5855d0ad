"""A lock with no wires, for trying the door out."""

import time
from collections import deque


class SimulatedLock:
    """Records when it was released and relocked."""

    def __init__(self) -> None:
        self.changes: deque[tuple[float, bool]] = deque(maxlen=1000)  # Monotonic time, and whether released.

    def release(self) -> None:
        self.changes.append((time.monotonic(), True))

    def relock(self) -> None:
        self.changes.append((time.monotonic(), False))
