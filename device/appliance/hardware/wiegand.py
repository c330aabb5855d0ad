"""Wiegand frames, written as text of 0s and 1s: cards of 26 and 34 bits, and keys of 4 and 8."""

from dataclasses import dataclass, field
from math import inf

from appliance.domain.credential import Card, Credential, Pin

CARD_BITS = (26, 34)
KEYS = "0123456789*#"
FRAME_GAP = 0.03  # Pulses are at most 20 ms apart.
LONGEST_FRAME = 256
KEY_SECONDS = 10.0
MOST_KEYS = 32
MOST_USER_DIGITS = 9


def card_bits(number: int, length: int) -> str | None:
    """The frame whose facility and card fields, read as one number, are this one. None if it does not fit."""
    payload = f"{number:0{length - 2}b}"
    if len(payload) > length - 2:
        return None
    half = len(payload) // 2
    return f"{payload[:half].count('1') % 2}{payload}{1 - payload[half:].count('1') % 2}"


def read_card(bits: str) -> Card | None:
    if len(bits) not in CARD_BITS:
        return None
    number = int(bits[1:-1], 2)
    return Card(str(number)) if card_bits(number, len(bits)) == bits else None


def read_key(bits: str) -> str | None:
    """In eight bits, a key is its complement and then itself."""
    if len(bits) == 4 or (len(bits) == 8 and int(bits[:4], 2) ^ int(bits[4:], 2) == 15):
        code = int(bits[-4:], 2)
        return KEYS[code] if code < len(KEYS) else None
    return None


@dataclass
class Keypad:
    """Collects keys into a PIN. A user number, #, the PIN, #. A star or a long pause starts afresh."""

    typed: str = field(default="", repr=False)
    pressed_at: float = -inf

    def press(self, key: str, now: float) -> Pin | None:
        if now - self.pressed_at > KEY_SECONDS:
            self.typed = ""
        self.pressed_at = now
        self.typed = "" if key == "*" else (self.typed + key).lstrip("#")
        if self.typed.count("#") < 2:
            self.typed = self.typed if key == "#" else self.typed[:MOST_KEYS]
            return None
        user, digits, _ = self.typed.split("#")
        self.typed = ""
        return Pin(int(user), digits) if len(user) <= MOST_USER_DIGITS and digits else None


@dataclass(frozen=True)
class Garbled:
    """A frame from a reader that is neither a card nor a key."""

    bits: int


@dataclass
class Decoder:
    """Makes cards and PINs of Wiegand pulses.

    From pulses, by their own timestamps, so that reading them late changes nothing.
    """

    keypad: Keypad = field(default_factory=Keypad)
    bits: str = field(default="", repr=False)
    pulsed_at: float = -inf
    sequence: int = 0
    whole: bool = True

    def pulse(self, bit: str, time: float, sequence: int) -> Credential | Garbled | None:
        """Gives what the frame before held, if this pulse begins another."""
        ended = self.end() if time - self.pulsed_at > FRAME_GAP else None
        self.whole &= sequence == self.sequence + 1
        self.bits, self.pulsed_at, self.sequence = (self.bits + bit)[:LONGEST_FRAME], time, sequence
        return ended

    def end(self) -> Credential | Garbled | None:
        bits, whole = self.bits, self.whole
        self.bits, self.whole = "", True
        if not bits:
            return None
        if whole and (key := read_key(bits)):
            return self.keypad.press(key, self.pulsed_at)
        return (read_card(bits) if whole else None) or Garbled(len(bits))
