"""What a site would lose by changing from one bundle to another."""

from collections.abc import Iterator

from appliance.config.faces import RecognitionConfig
from appliance.domain.kinds import Spectrum
from appliance.recognition.manifest import Design
from appliance.recognition.scoring import claim_threshold, face_alone_threshold

CAMERAS: dict[Spectrum, str] = {
    "visible": "recognition by the colour camera alone",
    "nir": "recognition by the NIR camera alone, as in the dark",
}


def losses(old: Design, new: Design, config: RecognitionConfig) -> Iterator[str]:
    """Each completes "This switches off"."""
    if _face_alone(old, config) and not _face_alone(new, config):
        yield "entry by face alone: everyone would need a card or PIN"
    if old.liveness and not new.liveness:
        yield "the networks that tell a live face from a print or a screen"
    for spectrum, words in CAMERAS.items():
        if frozenset({spectrum}) in _spectra(old) - _spectra(new):
            yield words
    if any("thermal" in each for each in _spectra(old)) and not any("thermal" in each for each in _spectra(new)):
        yield "the thermal camera's part in recognition"
    before, after = (_card_risk(design, config) for design in (old, new))
    if before and not after:
        yield "entry by a card or PIN with a face: its thresholds do not reach the risk that is set"
    elif before and after and after > before:
        odds = f"1 stranger in {1 / after:,.0f} could pass, not 1 in {1 / before:,.0f}"
        yield f"the strict check of a card's holder: {odds}"


def _face_alone(design: Design, config: RecognitionConfig) -> bool:
    thresholds = (face_alone_threshold(matcher, config.risk, 1) for matcher in design.matchers)
    return bool(design.liveness) and any(threshold is not None for threshold in thresholds)


def _spectra(design: Design) -> set[frozenset[Spectrum]]:
    """The sets of cameras that some matcher can work with."""
    return {design.spectra_of(matcher) for matcher in design.matchers}


def _card_risk(design: Design, config: RecognitionConfig) -> float | None:
    usable = [each for each in design.matchers if claim_threshold(each, config.claim_risk) is not None]
    return max((config.claim_risk or each.claim_rate for each in usable), default=None)
