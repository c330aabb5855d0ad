"""Which of its doors' events a head has acted on, so that it does not do so again after a restore has lost its log."""

from collections import defaultdict
from contextlib import suppress
from typing import Self

from appliance.app.fleet.notes import read_note, write_note
from appliance.domain.checked import Checked
from appliance.domain.errors import StoreFailed
from appliance.store.database import Database

MOST_KEPT = 1000  # An older one may be applied twice, which can only take access away.
MARK = 13  # So much of an event's random id tells it from the others.


class Applied(Checked):
    """It is kept wherever the effects are: in the database, in the access record, and in the doors' memos."""

    marks: dict[str, int] = {}  # noqa: RUF012  Oldest first, each with its user number, or `RULES` for a lockdown.

    @classmethod
    def load(cls, database: Database) -> Self:
        """A damaged one must not hold up a revocation."""
        with suppress(StoreFailed):
            return read_note(database, "applied", cls) or cls()
        return cls()

    def save(self, database: Database) -> None:
        write_note(database, "applied", self)

    def __contains__(self, event_id: str) -> bool:
        return event_id[:MARK] in self.marks

    def including(self, number: int, *event_ids: str) -> Self:
        marks = self.marks | {each[:MARK]: number for each in event_ids}
        return self.model_copy(update={"marks": dict(list(marks.items())[-MOST_KEPT:])})

    def by_number(self) -> dict[int, tuple[str, ...]]:
        found: dict[int, list[str]] = defaultdict(list)
        for mark, number in self.marks.items():
            found[number].append(mark)
        return {number: tuple(marks) for number, marks in found.items()}
