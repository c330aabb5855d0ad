"""Wiegand frames, written as text of 0s and 1s: cards of 26, 34, 35 and 37 bits, and keys of 4 and 8."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from appliance.domain.credential import PAYLOAD_BITS, Card, Credential, Pin, with_bytes_reversed

SERIAL_NUMBER_BITS = (26, 34)  # The frames in which readers send the bytes of a chip's serial number.
KEYS = "0123456789*#"
FRAME_GAP = 0.03  # Pulses are at most 20 ms apart.
LONGEST_FRAME = 256
KEY_SECONDS = 10.0
MOST_KEYS = 32
MOST_USER_DIGITS = 9


def card_bits(number: int, length: int) -> str | None:
    """The frame whose facility and card fields, read as one number, are this one. None if it does not fit."""
    payload = f"{number:0{PAYLOAD_BITS[length]}b}"
    if len(payload) > PAYLOAD_BITS[length]:
        return None
    if length == 35:
        return _corporate_1000(payload)
    half = (len(payload) + 1) // 2  # In 37 bits, the middle one counts for both halves.
    return f"{_even(payload[:half])}{payload}{1 - _even(payload[-half:])}"


def _even(bits: Iterable[str]) -> int:
    """The bit that gives these an even number of ones."""
    return sum(map(int, bits)) % 2


def _corporate_1000(payload: str) -> str:
    """The second and the last bit each cover two of every three, and the first covers all."""
    bits = f"{_even(bit for index, bit in enumerate(payload) if index % 3 != 2)}{payload}"
    bits += str(1 - _even(bit for index, bit in enumerate(bits) if index % 3 != 2))
    return f"{1 - _even(bits)}{bits}"


def card_of(payload: str, reverse_bytes: bool) -> Card:
    """Only whole bytes can have been reversed."""
    number, (size, spare) = int(payload, 2), divmod(len(payload), 8)
    return Card(str(with_bytes_reversed(number, size) if reverse_bytes and not spare else number))


def read_card(bits: str, reverse_bytes: bool = False) -> Card | None:
    if len(bits) not in PAYLOAD_BITS:
        return None
    payload = bits[-1 - PAYLOAD_BITS[len(bits)] : -1]
    if card_bits(int(payload, 2), len(bits)) != bits:
        return None
    return card_of(payload, reverse_bytes and len(bits) in SERIAL_NUMBER_BITS)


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

    reverse_bytes: bool = False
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
        return (read_card(bits, self.reverse_bytes) if whole else None) or Garbled(len(bits))
