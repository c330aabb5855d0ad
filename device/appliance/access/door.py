"""The door's state: when the lock is released, and when that ends."""

from dataclasses import dataclass

from appliance.access.decision import Decision


@dataclass
class Door:
    release_seconds: float
    relock_at: float | None = None

    @property
    def released(self) -> bool:
        return self.relock_at is not None

    def decide(self, decision: Decision, now: float) -> None:
        if decision.granted:
            self.relock_at = now + self.release_seconds

    def tick(self, now: float) -> None:
        if self.relock_at is not None and now >= self.relock_at:
            self.relock_at = None
