"""Which entries of the log are wanted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LogFilter:
    """The conditions that an entry must all meet. One that is left out lets every entry through."""

    person: int | None = None  # A user number that was recognised or claimed.
    nearest: int | None = None  # A user number that was the best match of a face which was not accepted.
    events: tuple[str, ...] = ()  # Any of these kinds.
    granted: bool | None = None  # Only decisions with this outcome.
    door: str | None = None
    actor: str | None = None  # Such as `operator ada`, or just `ada`, or `operator` for them all.
    since: float | None = None
    until: float | None = None  # Not included.
    text: str | None = None  # Part of a kind of event, a door, an actor, a reason's words or another detail.
    named_by_text: tuple[int, ...] = ()  # The user numbers of those whose name fits `text`.
    count: int | None = None  # Only this many of the newest.
    before: int | None = None  # Only entries with a lower sequence.
