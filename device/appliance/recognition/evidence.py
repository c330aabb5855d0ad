"""What vision tells the door, and what the door asks of vision."""

from dataclasses import dataclass

from appliance.arrays import Vectors
from appliance.domain.reasons import Reason

LIVE_FROM = 0.5


@dataclass(frozen=True)
class Evidence:
    """What one frame says about one face."""

    vectors: Vectors
    live: float | None  # From 0 to 1, or None when nothing can judge.
    fingerprint: int  # Of the picture, to notice a repeated frame.
    objection: Reason = Reason.NOT_LIVE  # Of the sensor that is least convinced, should `live` be low.


@dataclass(frozen=True)
class Sighting:
    time: float
    track: int | None = None
    flaw: Reason | None = Reason.NO_FACE  # None for a face that can take part in an attempt.
    evidence: Evidence | None = None
    box: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Focus:
    """Spares vision the work on a face that needs no more evidence for now."""

    track: int | None = None
    measure_from: float = 0.0
