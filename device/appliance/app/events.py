"""What happens at the door, as the log, the terminal and listeners are told it."""

import queue
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeAlias

from appliance.access.decision import Decision

MOST_WAITING = 10_000


@dataclass(frozen=True)
class Event:
    kind: str
    fields: Mapping[str, object]
    time: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    monotonic: float = field(default_factory=lambda: time.monotonic())  # For its age, whatever the wall clock does.

    def as_json(self) -> dict[str, object]:
        moment = datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds")
        return {"event": self.kind, **self.fields, "id": self.id, "time": moment}


Listener: TypeAlias = Callable[[Event], None]


def health(fault: str | None) -> dict[str, str]:
    """The fields of an event that tells how a part is doing."""
    return {"state": "fault", "reason": fault} if fault else {"state": "ready"}


def anonymous_fields(decision: Decision) -> dict[str, object]:
    """The part of a decision that the log may keep after its people are removed."""
    return {
        "granted": decision.granted,
        "reason": str(decision.reason),
        "score": None if decision.score is None else round(decision.score, 4),
        "scores": {expert: round(score, 4) for expert, score in decision.scores.items()},
        "live": decision.live,
        "frames": decision.frames,
        "ms": round(decision.ms, 1),
    }


def decision_event(decision: Decision, source: str) -> Event:
    person, claimed = (each.name if each else None for each in (decision.person, decision.claimed))
    return Event("decision", {"source": source, "person": person, "claimed": claimed, **anonymous_fields(decision)})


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
            listener(event)
