"""Cards, PINs and visitor passes: as a person holds them, and as a reader delivers them."""

import hashlib
import hmac
import os
import re
from dataclasses import dataclass, field
from typing import Annotated, TypeAlias

from pydantic import Field

from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError

PIN_DIGITS = (6, 16)
MOST_CARDS = 16  # For one person, lost ones included.
# By the length of a Wiegand frame: its bits without parity, and those of them that follow the facility code.
PAYLOAD_BITS = {26: 24, 34: 32, 35: 32, 37: 35}
NUMBER_BITS = {26: 16, 34: 16, 35: 20, 37: 19}
# After a comma come five digits, so that 4,711 is not taken for a facility code and a number.
_WITH_FACILITY = re.compile(r"([0-9]{1,5})(?::|,(?=[0-9]{5}$))([0-9]{1,7})(?:/(26|34|35|37))?")
# Only 0x or colons make digits alone hexadecimal.
_HEXADECIMAL = re.compile(
    r"0x[0-9a-f]{1,32}|[0-9a-f]{2}(:[0-9a-f]{2}){2,15}|(?=.*[a-f])[0-9a-f]{2}(-?[0-9a-f]{2}){3,15}", re.I
)
FRESH_SECONDS = 3.0  # A credential or an order that is older opens nothing, since its owner may have left.
QR_PREFIX = "PASS:"
SecretHash: TypeAlias = Annotated[str, Field(pattern=r"^scrypt\$[0-9a-f]{32}\$[0-9a-f]{128}$")]


class IssuedCard(Checked):
    """A card that a person was given. A lost one stays on record, so that trying it raises an alarm."""

    number: str
    lost: bool = False


class IssuedPin(Checked):
    """A person's PIN, and how often it has been guessed wrongly since it was last right."""

    hash: SecretHash = Field(repr=False)
    wrong_guesses: int = 0


class VisitorPass(Checked):
    """What makes a person a visitor, who is erased when their access ends or their uses run out."""

    uses_left: int | None = None  # None is any number.
    qr_digest: str | None = Field(default=None, repr=False)  # Of the text in their QR code, if they have one.


class UnknownCard(Checked):
    """A card that nobody holds, and whose it would be if it had been read or typed in another way."""

    number: str
    time: float  # Of its last try.
    tries: int
    user: int | None = None
    cause: str | None = None

    @property
    def spellings(self) -> tuple[str, ...]:
        """How else it may be printed: in hexadecimal, and if it is short enough as FACILITY:NUMBER."""
        facility, own = divmod(int(self.number), 2**16)
        return (f"0x{int(self.number):X}", f"{facility}:{own}")[: 1 + (facility < 2**16)]


@dataclass(frozen=True)
class Card:
    """A card's number, as a reader has read it."""

    number: str = field(repr=False)


@dataclass(frozen=True)
class Pin:
    """A user number and a PIN, as typed on a keypad."""

    user: int
    digits: str = field(repr=False)


@dataclass(frozen=True)
class QrCode:
    """The text of a pass's QR code, as the camera has read it: the prefix, a user number and a long secret."""

    text: str = field(repr=False)

    @classmethod
    def new(cls, user: int) -> "QrCode":
        return cls(f"{QR_PREFIX}{user}:{os.urandom(12).hex().upper()}")

    @property
    def user(self) -> int | None:
        parts = re.fullmatch(f"{QR_PREFIX}([0-9]{{1,9}}):[0-9A-F]+", self.text)
        return int(parts[1]) if parts else None

    @property
    def digest(self) -> str:
        """The secret is too long to guess, so a fast hash is enough."""
        return hashlib.sha256(self.text.encode()).hexdigest()


Credential: TypeAlias = Card | Pin | QrCode


def clean_card(typed: str) -> str:
    """The number that a reader sends, in decimal, from any of the ways in which cards are printed."""
    card = re.sub(r"\s", "", typed)
    if re.fullmatch("[0-9]{1,40}", card):
        return card
    # A 125 kHz card is printed with both its forms, and either may be copied or the two together.
    both = re.fullmatch(r"\s*([0-9]{10})\s+([0-9]{3},[0-9]{5})\s*", typed)
    if both and clean_card(both[2]) == str(int(both[1]) % 2**24):
        return both[1]
    if parts := _WITH_FACILITY.fullmatch(card):
        return _joined(int(parts[1]), int(parts[2]), int(parts[3] or 34))
    if _HEXADECIMAL.fullmatch(card):
        return str(int(re.sub("[:-]", "", card), 16))
    raise ApplianceError(
        "a card number has 1 to 40 digits, or is FACILITY:NUMBER, or is like 077,30211, 0x1EA68671 or 04:A2:B3:C4,"
        f" not {typed[:60]!r}"
    )


def _joined(facility: int, number: int, length: int) -> str:
    """A Wiegand card is a facility code and a number, which readers send as one."""
    shift = NUMBER_BITS[length]
    if number >> shift or facility >> (PAYLOAD_BITS[length] - shift):
        raise ApplianceError(
            f"card {facility}:{number} does not fit in {length} bits; write one of 35 or 37 like 300:70000/37"
        )
    return str(facility << shift | number)


def with_bytes_reversed(number: int, size: int) -> int:
    return int.from_bytes(number.to_bytes(size), "little")


def card_key(card: str) -> str:
    """Readers send numbers, so the zeros printed in front of one do not make it another card."""
    return clean_card(card).lstrip("0")


def clean_pin(typed: str) -> str:
    if not re.fullmatch(f"[0-9]{{{PIN_DIGITS[0]},{PIN_DIGITS[1]}}}", typed.strip()):
        raise ApplianceError(f"a PIN has {PIN_DIGITS[0]} to {PIN_DIGITS[1]} digits")
    return typed.strip()


def hash_secret(secret: str, salt: bytes | None = None) -> str:
    """For a PIN or a password. It is slow on purpose, so never call it while the site is locked."""
    salt = salt or os.urandom(16)
    return f"scrypt${salt.hex()}${hashlib.scrypt(secret.encode(), salt=salt, n=2**14, r=8, p=1).hex()}"


def secret_matches(secret: str, stored: str | None) -> bool:
    """Takes as long when nothing is stored, so that timing does not show which user numbers exist."""
    salt = bytes.fromhex(stored.split("$")[1]) if stored else None
    return hmac.compare_digest(hash_secret(secret, salt), stored or "")
