"""How much of the head's log one door may fill, so that a stolen or faulty one cannot fill its disk."""

import time

from appliance.domain.errors import Unavailable
from appliance.fleet.messages import LogPage

MOST_BYTES = 500_000_000  # Room for the million entries of a site that joins.
BYTES_A_SECOND = 1000  # About two entries, day and night.
ENTRY_BYTES = 200  # Beside its event.


class LogAllowance:
    """A store of bytes that refills slowly. A door that has used it up keeps its entries until there is room."""

    def __init__(self) -> None:
        self._left, self._at = float(MOST_BYTES), time.monotonic()

    def require_room(self) -> None:
        now = time.monotonic()
        self._left, self._at = min(self._left + BYTES_A_SECOND * (now - self._at), MOST_BYTES), now
        if self._left <= 0:
            raise Unavailable("it logs far more than a door should, so its log is read slowly; was it stolen?")

    def spend(self, page: LogPage) -> None:
        """Even an empty page can make the head log a gap."""
        self._left -= ENTRY_BYTES + sum(len(each.event) + ENTRY_BYTES for each in page.entries)
