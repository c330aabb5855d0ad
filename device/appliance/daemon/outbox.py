"""Delivering events to listeners."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import TypeAlias

from appliance.domain.event import Event

MOST_WAITING = 10_000
Listener: TypeAlias = Callable[[Event], None]


class Outbox:
    """Hands events to one listener on its own thread, so that a slow or broken one never holds up the door."""

    def __init__(self, listener: Listener) -> None:
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._deliver, args=(listener,), daemon=True)
        self._thread.start()

    def post(self, event: Event) -> None:
        if self._events.qsize() < MOST_WAITING:
            self._events.put(event)

    def close(self) -> None:
        self._events.put(None)
        self._thread.join(timeout=2)

    def _deliver(self, listener: Listener) -> None:
        while event := self._events.get():
            try:
                listener(event)
            except Exception as error:  # It costs this one event, and none that follow.
                logging.getLogger(__name__).error("a listener failed on a %s event: %r", event.kind, error)
