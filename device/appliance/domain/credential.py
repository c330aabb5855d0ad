"""What a reader or a keypad delivers."""

from dataclasses import dataclass, field
from typing import TypeAlias


@dataclass(frozen=True)
class Card:
    number: str = field(repr=False)


@dataclass(frozen=True)
class Pin:
    user: int
    digits: str = field(repr=False)


Credential: TypeAlias = Card | Pin
