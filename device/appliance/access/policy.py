"""From what an attempt showed to the reason that ends it."""

from appliance.access.attempt import Attempt
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Evidence

# These count towards the brake, and the face may try again.
FAILURES = (
    Reason.NOT_RECOGNISED,
    Reason.WRONG_FACE,
    Reason.NOT_LIVE,
    Reason.NOT_WARM,
    Reason.NOT_IN_NIR,
    Reason.UNSTEADY,
)


def judge(attempt: Attempt, recognised: Person | None, claimed: Person | None, bar: Reason | None) -> Reason:
    """`bar` is what keeps the gallery from accepting anyone on this evidence, if anything does."""
    if bar:
        return bar
    if attempt.live is False:
        return min((reading.evidence for reading in attempt.readings), key=_liveness).objection
    if recognised is None:
        return Reason.WRONG_FACE if claimed else Reason.NOT_RECOGNISED
    if not claimed and attempt.live is None:
        return Reason.NO_LIVENESS
    if not attempt.long_enough:
        return Reason.TOO_BRIEF
    if not attempt.proven:
        return Reason.UNSTEADY
    if claimed:
        return Reason.CREDENTIAL_AND_FACE
    return Reason.FACE if recognised.factors == "face" else Reason.NEEDS_CREDENTIAL


def _liveness(evidence: Evidence) -> float:
    return 1.0 if evidence.live is None else evidence.live
