"""Noticing two boards with one door's key, as after a door's backup was restored beside the board that made it."""

import time
from collections import deque
from math import inf

TWINS = "two boards are running as this door, so it confirms nothing; switch one off, or invite the door again"
LASTS_SECONDS = 8.0  # Longer than two of a door's heartbeats.


class Twins:
    """One board never goes back to a link that it has left. Two boards report on their links in turn."""

    def __init__(self) -> None:
        self._links: deque[str] = deque(maxlen=4)  # A late report of an old link can make one change, but not three.
        self._seen_at = -inf

    def hear(self, link: str) -> None:
        if not self._links or link != self._links[-1]:
            self._links.append(link)
            if len(self._links) == self._links.maxlen and len(set(self._links)) < len(self._links) - 1:
                self._seen_at = time.monotonic()

    def __bool__(self) -> bool:
        return time.monotonic() - self._seen_at < LASTS_SECONDS
