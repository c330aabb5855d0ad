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


def hash_secret(secret: str, salt: bytes | None = None) -> str:
    """For a PIN or a password. It is slow on purpose, so never call it while the site is locked."""
    salt = salt or os.urandom(16)
    return f"scrypt${salt.hex()}${hashlib.scrypt(secret.encode(), salt=salt, n=2**14, r=8, p=1).hex()}"


def secret_matches(secret: str, stored: str | None) -> bool:
    """Takes as long when nothing is stored, so that timing does not show which user numbers exist."""
    salt = bytes.fromhex(stored.split("$")[1]) if stored else None
    return hmac.compare_digest(hash_secret(secret, salt), stored or "")
