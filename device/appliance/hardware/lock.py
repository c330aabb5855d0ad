"""What every lock can do."""

from typing import Protocol


class Lock(Protocol):
    """Starts locked. The door loop times each release."""

    def release(self) -> None: ...

    def relock(self) -> None: ...
