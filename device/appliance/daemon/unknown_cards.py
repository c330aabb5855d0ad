"""Unknown cards that were tried. They are kept in memory only, since each may open some other door."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from appliance.domain.credential import NUMBER_BITS, UnknownCard, with_bytes_reversed
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person
from appliance.hardware.wiegand import read_card

MOST_KEPT = 50
KEPT_SECONDS = 24 * 3600
SERIAL_NUMBER_BYTES = (3, 4, 7)


class UnknownCards:
    """The newest unknown cards. It is used under the site's lock."""

    def __init__(self, holder_of: Callable[[str], Person | None]) -> None:
        self._holder_of = holder_of
        self._tried: dict[str, tuple[float, UnknownCard]] = {}  # Oldest first, each with its monotonic time.

    def note(self, number: str) -> UnknownCard:
        before = self._tried.pop(number, None)
        card = self._explained(UnknownCard(number=number, time=time.time(), tries=before[1].tries + 1 if before else 1))
        self._tried[number] = time.monotonic(), card
        self._tried = dict(list(self._tried.items())[-MOST_KEPT:])
        return card

    def recent(self) -> list[UnknownCard]:
        """Without those that someone has been given since."""
        fresh = (card for at, card in self._tried.values() if time.monotonic() - at < KEPT_SECONDS)
        return [self._explained(card) for card in fresh if not self._holder_of(card.number)]

    def _explained(self, card: UnknownCard) -> UnknownCard:
        for number, cause in _misreadings(int(card.number)):
            with suppress(ApplianceError):  # A damaged record explains nothing.
                if holder := self._holder_of(str(number)):
                    return card.model_copy(update={"user": holder.number, "cause": cause})
        return card.model_copy(update={"user": None, "cause": None})


def _misreadings(number: int) -> Iterator[tuple[int, str]]:
    """Numbers that may have been enrolled for this card. The words hold no part of any, since they are logged."""
    for size in SERIAL_NUMBER_BYTES:
        if number < 256**size:
            yield with_bytes_reversed(number, size), "with its bytes reversed: change reverse_bytes for the reader"
    if number >> 16:
        yield number % 2**16, "enrolled without its facility code: give it again as FACILITY:NUMBER"
    for length in (35, 37):
        if card := read_card(f"{number:0{length}b}") if number >> length == 0 else None:
            yield int(card.number), "which an OSDP reader sends with its parity: give it again by presenting it"
        facility, own = divmod(number, 2 ** NUMBER_BITS[length])
        if own < 2**16:
            yield facility << 16 | own, f"of {length} bits: give it again as FACILITY:NUMBER/{length}"
