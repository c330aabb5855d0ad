"""From what an attempt showed to the reason that ends it."""

from appliance.access.attempt import Attempt
from appliance.domain.person import Person
from appliance.domain.reasons import Reason

# These count towards the back-off, and the face may try again.
FAILURES = (
    Reason.NOT_RECOGNISED,
    Reason.WRONG_FACE,
    Reason.NOT_LIVE,
    Reason.NOT_WARM,
    Reason.NOT_IN_NIR,
    Reason.LIVENESS_UNSURE,
    Reason.UNSTEADY,
)


def is_ready(attempt: Attempt) -> bool:
    """Whether more frames are not worth waiting for."""
    if attempt.watched:
        return attempt.passes or attempt.liveness.firmly_refused
    return attempt.clear and not attempt.suspect


def judge(attempt: Attempt, recognised: Person | None, watched: bool) -> Reason:
    """`watched` is false for a face that left too soon for a doubtful case to be decided."""
    liveness, alone = attempt.liveness, not attempt.with_credential
    if attempt.too_near and liveness.live is False and not liveness.passes(attempt.with_credential):
        return Reason.TOO_NEAR
    if liveness.firmly_refused:
        return liveness.objection
    if alone and liveness.live is False:
        return Reason.TOO_DARK_TO_JUDGE if attempt.dim else liveness.objection
    if recognised is None:
        return Reason.NOT_RECOGNISED if alone else Reason.WRONG_FACE
    if alone and liveness.live is None and (attempt.dim or not liveness.judges_skin):
        return Reason.TOO_DARK_TO_JUDGE if attempt.dim else Reason.NO_LIVENESS
    if not attempt.long_enough:
        return Reason.TOO_BRIEF
    if not attempt.steady:
        return Reason.UNSTEADY
    if not (watched or is_ready(attempt)):
        return Reason.LEFT_TOO_SOON
    if not attempt.passes:
        return Reason.NOT_LIVE if attempt.suspect else Reason.LIVENESS_UNSURE
    if not alone:
        return Reason.CREDENTIAL_AND_FACE
    return Reason.FACE if recognised.factors == "face" else Reason.NEEDS_CREDENTIAL
