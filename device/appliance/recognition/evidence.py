"""What vision tells the door, and what the door asks of vision."""

from dataclasses import dataclass

from appliance.arrays import Vectors
from appliance.domain.reasons import Reason
from appliance.vision.liveness.combine import Scores


@dataclass(frozen=True)
class Evidence:
    """What one frame says about one face."""

    vectors: Vectors
    cues: Scores  # Of liveness.
    fingerprint: int  # Of the picture, to notice a repeated frame.
    dim: bool = False  # The picture is dark and noisy enough to mislead the cues.
    too_near: bool = False  # The face leaves too little of its surroundings in view for the cues.
    turned: bool = False  # Too far to start an attempt, but worth comparing with a card's holder.


@dataclass(frozen=True)
class Sighting:
    """The vision process's report on one frame, with or without a face."""

    time: float
    track: int | None = None  # The same number for as long as one face is followed.
    flaw: Reason | None = Reason.NO_FACE  # None for a face that can take part in an attempt.
    evidence: Evidence | None = None  # Only when it was due.
    box: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Focus:
    """Spares vision the work on a face that needs no more evidence for now."""

    track: int | None = None
    measure_from: float = 0.0
    claimed: bool = False  # A card or PIN has shown that the person wants to enter, so they need not face the camera.
