"""The words that people write for spectra, light and glasses."""

import re

from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance_training.datasets.model import FRONTAL, Condition

SPECTRUM_WORDS: dict[str, Spectrum] = {
    **dict.fromkeys(("visible", "vis", "rgb", "colour", "color"), "visible"),
    **dict.fromkeys(("nir",), "nir"),
    **dict.fromkeys(("thermal", "lwir"), "thermal"),
}
FRONTAL_WORDS = frozenset({"", "f", "front", FRONTAL})
WITH_GLASSES = frozenset({"yes", "y", "true", "1", "x", "on", "with", "g", "glasses", "withglasses"})
WITHOUT_GLASSES = frozenset(
    {"", "no", "n", "false", "0", "off", "none", "without", "ng", "noglasses", "withoutglasses"}
)


def spectrum_named(word: str, where: object) -> Spectrum:
    spectrum = SPECTRUM_WORDS.get(word.strip().casefold())
    if spectrum is None:
        raise ApplianceError(f"{where}: the spectrum is {word!r}, expected visible, nir or thermal")
    return spectrum


def condition_named(light: str, glasses: str, where: object) -> Condition:
    light, worn = light.strip().casefold(), re.sub(r"[\s_-]", "", glasses.casefold())
    if worn not in WITH_GLASSES | WITHOUT_GLASSES:
        raise ApplianceError(f"{where}: glasses is {glasses!r}, expected yes or no")
    return Condition(FRONTAL if light in FRONTAL_WORDS else light, worn in WITH_GLASSES)
