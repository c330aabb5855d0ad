"""What all the rig's sensors together say of a face's liveness."""

from appliance.reasons import Reason
from appliance.recognition.evidence import LIVE_FROM
from appliance.vision.thermal import Warmth


def combine(
    visible: float | None, warmth: Warmth | None, absent_in_nir: bool, silent: bool
) -> tuple[float | None, Reason]:
    """The liveness, and the objection should that be low. `silent` says that a configured sensor gave nothing.

    Any sensor can object. NIR never vouches, since a laser print is a face to it.
    """
    if warmth is Warmth.NONE:
        return 0.0, Reason.NOT_WARM
    if absent_in_nir:
        return 0.0, Reason.NOT_IN_NIR
    if warmth is Warmth.FACE:
        return 1.0 if visible is None else visible, Reason.NOT_LIVE
    # Covering or unplugging a sensor must not be a way around it.
    doubt = silent or warmth is Warmth.UNSURE
    return None if doubt and visible is not None and visible >= LIVE_FROM else visible, Reason.NOT_LIVE
