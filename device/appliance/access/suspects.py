"""Faces that were seen as recaptures, so that showing one until it has a lucky moment gains nothing."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from appliance.access.attempt import Attempt
from appliance.arrays import Vectors
from appliance.domain.reasons import Reason

REMEMBERED_SECONDS = 10.0  # After it was last in view.
MOST_SUSPECTS = 16


@dataclass
class Suspect:
    """A face to which a liveness cue objected."""

    track: int | None
    vectors: Vectors
    firm: bool  # A milder objection does not count against a face that comes with a card or PIN.
    refusal: Reason | None  # Stands for as long as the face is followed, if it was firm for a whole watch.
    seen_at: float


class Suspects:
    """The latest such faces. `differ` tells whether two faces' vectors surely show two people."""

    def __init__(self, differ: Callable[[Vectors, Vectors], bool]) -> None:
        self._differ = differ
        self._suspects: deque[Suspect] = deque(maxlen=MOST_SUSPECTS)

    def note(self, attempt: Attempt, now: float) -> None:
        """Remember the face of an attempt that has ended, if a cue objected to it."""
        liveness = attempt.liveness
        if attempt.live is False and attempt.long_enough:
            refusal = liveness.objection if liveness.firmly_refused and attempt.watched else None
            self._suspects.append(Suspect(attempt.track, attempt.latest.vectors, liveness.firmly_refused, refusal, now))

    def keep_in_view(self, track: int | None, now: float) -> None:
        for suspect in self._suspects:
            if track is not None and suspect.track == track:
                suspect.seen_at = now

    def include(self, vectors: Vectors, with_credential: bool, now: float) -> bool:
        """Whether this face is one of them, even if it has been out of view for a moment."""
        return any(suspect.firm or not with_credential for suspect in self._like(vectors, now))

    def standing_refusal(self, attempt: Attempt, now: float) -> Reason | None:
        like = self._like(attempt.latest.vectors, now)
        return next((each.refusal for each in like if each.refusal and each.track == attempt.track), None)

    def _like(self, vectors: Vectors, now: float) -> list[Suspect]:
        recent = [suspect for suspect in self._suspects if now - suspect.seen_at < REMEMBERED_SECONDS]
        return [suspect for suspect in recent if not self._differ(suspect.vectors, vectors)]
