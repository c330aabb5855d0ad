"""Which entries of the log are wanted, and the SQL that picks them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from appliance.domain.event import REASONS


@dataclass(frozen=True)
class LogFilter:
    """The conditions that an entry must all meet. One that is left out lets every entry through."""

    person: int | None = None  # A user number that was recognised or claimed.
    nearest: int | None = None  # A user number that was the best match of a face which was not accepted.
    event: str | None = None
    granted: bool | None = None  # Only decisions with this outcome.
    since: float | None = None
    until: float | None = None  # Not included.
    text: str | None = None  # Part of a kind of event, an actor, a reason's words or another detail, in any case.
    named_by_text: tuple[int, ...] = ()  # The user numbers of those whose name holds `text`.
    count: int | None = None  # Only this many of the newest.
    before: int | None = None  # Only entries with a lower sequence.

    @cached_property
    def as_sql(self) -> tuple[str, list[object]]:
        """A condition, and the values for its question marks."""
        given: dict[str, list[object]] = {
            "(person = ? OR claimed = ?)": [self.person, self.person],
            "nearest = ?": [self.nearest],
            "event = ?": [_storable(self.event).lower() if self.event else None],
            "granted = ?": [self.granted],
            "time >= ?": [self.since],
            "time < ?": [self.until],
        }
        terms = {term: values for term, values in given.items() if values[0] is not None}
        if text := _storable(self.text or ""):
            terms |= self._text_term(text)
        return " AND ".join(terms) or "1", list(chain.from_iterable(terms.values()))

    def _text_term(self, text: str) -> dict[str, list[object]]:
        numbers = ", ".join(map(str, self.named_by_text))
        codes = ", ".join(
            f"'{code}'" for code, words in REASONS.items() if text.casefold() in f"{words} {code}".lower()
        )
        places = (
            f"person IN ({numbers}) OR claimed IN ({numbers}) OR reason IN ({codes}) OR granted = ?",
            "event LIKE ? ESCAPE '!' OR actor != 'door' AND actor LIKE ? ESCAPE '!'",
            # Only the values among the details are searched. The first test spares most rows the parsing.
            "details LIKE ? ESCAPE '!' AND json_valid(details) AND "
            "EXISTS (SELECT 1 FROM json_tree(details) WHERE type = 'text' AND atom LIKE ? ESCAPE '!')",
        )
        outcome = {"granted": True, "denied": False}.get(text.casefold())
        in_json = text.replace("\\", "\\\\").replace('"', '\\"')
        return {f"({' OR '.join(places)})": [outcome, *map(_pattern, (text, text, in_json, text))]}


def _storable(typed: str) -> str:
    """SQLite takes only UTF-8, and ends a pattern at a zero."""
    return typed.strip().encode(errors="replace").decode().replace("\0", "?")


def _pattern(text: str) -> str:
    return "%" + "".join(f"!{letter}" if letter in "!%_" else letter for letter in text) + "%"
