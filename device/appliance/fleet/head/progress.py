"""What one door holds, has been sent and is still due. Plain bookkeeping, with no I/O."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from appliance.fleet.messages import ERASED, HALF, RULES, Report, digest, is_present, mark


@dataclass(frozen=True)
class Batch:
    """Deliveries that were sent together, and what the door will report once it has them all."""

    tags: dict[int, str]
    serial: int
    digest: int


class Progress:
    """One session with a door. It begins with the door's own list, so it never rests on what the head remembers."""

    def __init__(self, session: str, tags: dict[int, str], wanted: Callable[[int], str]) -> None:
        """`wanted` gives the tag that a user number should have at this door, if the door knows it at all."""
        self.session, self.held, self._wanted = session, tags, wanted
        self.known = {number for number, tag in tags.items() if is_present(tag)}  # Held at any time in this session.
        self.serial = 0
        self.stored: set[int] = set()  # Those whose records are in the broker's files.
        self.urgent: dict[int, None] = {}  # Both of these are sets that keep their order.
        self.due: dict[int, None] = {}
        self._unconfirmed: dict[int, str] = {}
        self._urgent_unconfirmed: set[int] = set()
        self._batches: deque[Batch] = deque()
        self._sending: dict[int, str] = {}
        self._digest = digest(tags)

    @property
    def in_flight(self) -> bool:
        return bool(self._batches)

    @property
    def waiting(self) -> int:
        return len(self.urgent.keys() | self.due.keys() | self._unconfirmed.keys())

    def consider(self, number: int, urgent: bool | None = None) -> None:
        """Queue this number if the door should have something else. By default any change to a record is urgent."""
        has, wanted = self._unconfirmed.get(number) or self.held.get(number), self._wanted(number)
        if has == wanted or (has is None and not is_present(wanted)):
            self.due.pop(number, None)
            return
        if urgent is None:
            urgent = has is not None and has[:HALF] != wanted[:HALF]
        if number == RULES or (is_present(has) and (urgent or not is_present(wanted))):
            self.send_again([number])
        elif number not in self.urgent:
            self.due[number] = None

    def send_again(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if number == RULES or number in self.held or number in self._unconfirmed:
                self.due.pop(number, None)
                self.urgent[number] = None

    def next_number(self) -> int | None:
        """What takes access away goes at once. The rest goes a batch at a time, so that it is never long in the way."""
        if RULES in self.urgent:
            return RULES
        return next(iter(self.urgent or (() if self._batches else self.due)), None)

    def needs_face(self, number: int, tag: str) -> bool:
        """An unconfirmed delivery may be replaced on its way, so it counts for nothing here."""
        had = (self.held.get(number, ""), self._unconfirmed.get(number, tag))
        return any(each[HALF:] != tag[HALF:] for each in had)

    def take(self, number: int) -> tuple[str, bool]:
        """Note that it is being sent, under the next serial. Gives its tag, and whether it is urgent."""
        tag, urgent = self._wanted(number), number in self.urgent
        self._digest ^= mark(number, self._unconfirmed.get(number) or self.held.get(number)) ^ mark(number, tag)
        (self.urgent if urgent else self.due).pop(number)
        self._sending[number] = self._unconfirmed[number] = tag
        self.serial += 1
        if urgent:
            self._urgent_unconfirmed.add(number)
        if is_present(tag):
            self.known.add(number)
            self.stored.add(number)
        return tag, urgent

    def close_batch(self) -> None:
        if self._sending:
            self._batches.append(Batch(self._sending, self.serial, self._digest))
            self._sending = {}

    def hear(self, report: Report) -> bool:
        """False if the door has had everything, and yet holds something else."""
        if report.session != self.session:
            return False
        reached = (report.serial, report.digest)
        if not report.busy and any((each.serial, each.digest) == reached for each in self._batches):
            while self._batches and self._batches[0].serial <= report.serial:
                self.held |= self._batches.popleft().tags
            self._unconfirmed = {number: tag for each in self._batches for number, tag in each.tags.items()}
            self._urgent_unconfirmed &= self._unconfirmed.keys()
        return report.busy or report.serial < self.serial or reached == (self.serial, self._digest)

    def stores_erased(self) -> bool:
        return any(number in self.stored and self._wanted(number) == ERASED for number in self.urgent)

    def note_purged(self) -> None:
        self.stored.clear()
        self.send_again(self._unconfirmed)

    def confirms(self, number: int | None) -> bool:
        """One person's record, or with None the rules and all that takes access away."""
        if number is None:
            return not (self.urgent or self._urgent_unconfirmed)
        tags = (self._wanted(number), self.held.get(number), *(each.tags.get(number) for each in self._batches))
        if not any(map(is_present, tags)):
            return True
        return not any(number in each for each in (self.urgent, self.due, self._unconfirmed))
