"""What all the rig's sensors together say of a face's liveness."""

from appliance.arrays import Vectors
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import LIVE_FROM
from appliance.recognition.manifest import Design, ExpertEntry
from appliance.recognition.scoring import score_at
from appliance.recognition.shots import SAME_RATE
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


def of_the_colour_face(design: Design, vectors: Vectors) -> Vectors:
    """Without the NIR vectors that are unlike the colour face, since it was that face that was judged live."""

    def agrees(nir: ExpertEntry) -> bool:
        for twin in design.experts:
            comparable = twin.name == nir.stand_in or (twin.graph == nir.graph and twin.spectra == {"visible"})
            for matcher in design.matchers_of([twin.name]) if comparable and twin.name in vectors else ():
                return bool(vectors[nir.name] @ vectors[twin.name] >= (score_at(matcher.calibration, SAME_RATE) or 1))
        return False

    doubted = {
        each.name for each in design.experts if each.name in vectors and each.spectra == {"nir"} and not agrees(each)
    }
    return {name: vector for name, vector in vectors.items() if name not in doubted}
