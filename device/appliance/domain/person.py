"""A person at the door, and the forms of names, cards and PINs."""

import re
import unicodedata
from datetime import date

from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Factors, Spectrum

MAX_NAME = 200
MAX_CONSENT = 4000
PIN_DIGITS = (6, 16)


class Consent(Checked):
    text: str
    time: float


class Person(Checked):
    id: str  # Random, and the same on every door and in every backup.
    number: int  # Typed before a PIN. Never given out twice on a site.
    name: str
    factors: Factors
    consents: tuple[Consent, ...]
    card: str | None = None
    pin_hash: str | None = None
    wrong_pins: int = 0
    spectra: tuple[Spectrum, ...] = ()  # Those in which a face is enrolled.
    groups: tuple[str, ...] = ()  # With none, any time will do.
    valid_from: date | None = None  # Both days count, on the site's calendar.
    valid_until: date | None = None
    suspended: bool = False
    extended: bool = False  # Needs longer to pass the door.

    def disclosed(self) -> dict[str, object]:
        """As JSON, without the PIN's hash."""
        return self.model_dump(mode="json", exclude={"pin_hash"}) | {"pin": bool(self.pin_hash)}


def clean_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= MAX_NAME:
        raise ApplianceError(f"a name has 1 to {MAX_NAME} characters, not {len(name)}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ApplianceError(f"the name {name!a} holds a control character, or is not text in this locale")
    return name


def name_key(name: str) -> str:
    """Names that differ only in case or in how an accent is encoded are one name."""
    return unicodedata.normalize("NFKC", clean_name(name)).casefold()


def clean_consent(typed: str) -> str:
    if not 0 < len(typed.strip()) <= MAX_CONSENT:
        raise ApplianceError(f"--consent: say how the person agreed, in 1 to {MAX_CONSENT} characters")
    return typed.strip()


def clean_card(typed: str) -> str:
    card = re.sub(r"\s", "", typed)
    # A Wiegand card is a facility code and a 16-bit number, which readers send as one.
    if (parts := re.fullmatch(r"([0-9]{1,5}):([0-9]{1,5})", card)) and max(map(int, parts.groups())) < 2**16:
        return str(int(parts[1]) << 16 | int(parts[2]))
    if not re.fullmatch(r"[0-9]{1,40}", card):
        raise ApplianceError(f"a card number has 1 to 40 digits, or is FACILITY:NUMBER, not {typed[:60]!r}")
    return card


def card_key(card: str) -> str:
    """Readers send numbers, so the zeros printed in front of one do not make it another card."""
    return clean_card(card).lstrip("0")


def clean_pin(typed: str) -> str:
    if not re.fullmatch(f"[0-9]{{{PIN_DIGITS[0]},{PIN_DIGITS[1]}}}", typed.strip()):
        raise ApplianceError(f"a PIN has {PIN_DIGITS[0]} to {PIN_DIGITS[1]} digits")
    return typed.strip()
