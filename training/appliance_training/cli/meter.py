"""Progress as plain lines on standard error, which suit a terminal and a long run's log alike."""

import time

from appliance.cli.output import warn

QUIET_SECONDS = 3  # Between lines, and before the first, so that short work prints nothing.


class Meter:
    """Reports the progress of a long task at the terminal."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._shown = ""

    def __call__(self, task: str, done: int, total: int) -> None:
        line = f"{task}: {100 * done // max(total, 1)}%"
        if line != self._shown and time.monotonic() - self._since >= QUIET_SECONDS:
            self._since, self._shown = time.monotonic(), line
            warn(line)
