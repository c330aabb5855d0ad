"""One-time values that prove a remote command fresh. They need no wall clock, at either end."""

import secrets
from math import inf

ISSUE_SECONDS = 10.0
VALID_SECONDS = 15.0  # Longer, so that a command which crosses the next ticket still counts.


class Tickets:
    """Issues and redeems the tickets of remote unlocks. Times are monotonic."""

    def __init__(self) -> None:
        self._issued: dict[str, float] = {}

    def due(self, now: float) -> bool:
        return now - max(self._issued.values(), default=-inf) >= ISSUE_SECONDS

    def issue(self, now: float) -> str:
        ticket = secrets.token_hex(16)
        self._issued = {old: at for old, at in self._issued.items() if now - at < VALID_SECONDS} | {ticket: now}
        return ticket

    def redeem(self, ticket: str, now: float) -> bool:
        """Using one voids them all."""
        fresh = now - self._issued.get(ticket, -inf) < VALID_SECONDS
        if fresh:
            self._issued.clear()
        return fresh
