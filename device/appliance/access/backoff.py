"""Slowing down repeated failures."""

from dataclasses import dataclass

FREE_FAILURES = 5
FIRST_WAIT = 5.0
LONGEST_WAIT = 60.0
FORGOTTEN_AFTER = 30.0  # Each such quiet spell takes one failure back, or a busy door would never recover.

FREE_PIN_GUESSES = 5
MOST_PIN_GUESSES = 10
FIRST_PIN_WAIT = 60.0


@dataclass
class FailureBackoff:
    """For faces. Face alone has one, and each card holder another, so a stranger holds up no card."""

    failures: int = 0
    failed_at: float = 0.0
    unknown_face: int | None = None  # The track of the last face that was merely not recognised.
    unknown_failures: int = 0  # How many of the failures were its.

    def fail(self, now: float, unknown_face: int | None = None) -> None:
        quiet = max(now - max(self.failed_at, self.open_at), 0)
        self.failures = max(self.failures - int(quiet // FORGOTTEN_AFTER), 0) + 1
        self.failed_at = now
        if unknown_face is not None:
            self.unknown_failures = self.unknown_failures + 1 if unknown_face == self.unknown_face else 1
            self.unknown_face = unknown_face

    def forgive(self, face: int | None) -> None:
        """Take back that face's failures, since it has turned out to be someone who has only a card."""
        if face == self.unknown_face:
            self.failures, self.unknown_failures = max(self.failures - self.unknown_failures, 0), 0

    @property
    def open_at(self) -> float:
        if self.failures < FREE_FAILURES:
            return float("-inf")
        return self.failed_at + min(FIRST_WAIT * 2.0 ** min(self.failures - FREE_FAILURES, 10), LONGEST_WAIT)


def pin_wait(wrong_guesses: int) -> float:
    """Seconds before the next guess is heard."""
    return 0.0 if wrong_guesses < FREE_PIN_GUESSES else FIRST_PIN_WAIT * 2.0 ** (wrong_guesses - FREE_PIN_GUESSES)
