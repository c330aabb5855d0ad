"""A face that has had a decision and is still in view."""

from dataclasses import dataclass
from math import inf

from appliance.access.attempt import Reading
from appliance.access.decision import Decision
from appliance.arrays import Vectors
from appliance.domain.reasons import Reason
from appliance.recognition.gallery import Gallery

RETRY_SECONDS = 3.0
CHECK_SECONDS = 0.5  # How often it is measured, to notice someone else who takes its place little by little.
RENEWAL_SECONDS = 1.0  # The door stays locked for this long between one release and the next.
MOST_GRANTS = 2


@dataclass
class Visit:
    """One face's stay before the camera, from its first decision until it leaves."""

    track: int | None
    vectors: Vectors
    person: int | None  # Whom it was recognised as.
    decision: Decision  # The latest.
    retry_at: float  # When it may start another attempt.
    seen_at: float
    checked_at: float
    grants: int = 0

    @property
    def measure_from(self) -> float:
        return min(self.retry_at, self.checked_at + CHECK_SECONDS)

    def continues_with(self, track: int | None, reading: Reading, gallery: Gallery) -> bool:
        """Whether this frame shows the same face."""
        if track != self.track:
            return False
        if reading.accepted is not None and self.decision.reason != Reason.SLOWED:
            return reading.accepted == self.person
        return gallery.alike(self.vectors, reading.evidence.vectors)

    def repeats(self, decision: Decision) -> bool:
        """Whether a decision says nothing that the last one did not."""
        outcomes = {(each.reason, each.person and each.person.number) for each in (decision, self.decision)}
        return len(outcomes) == 1

    def renew(self, now: float) -> None:
        """Allow one more grant by face alone, since the release ran out unused. A loiterer gets no third."""
        if self.decision.reason == Reason.FACE and self.retry_at == inf and self.grants < MOST_GRANTS:
            self.retry_at = now + RENEWAL_SECONDS
