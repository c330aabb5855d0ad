"""What every lock can do."""

from typing import Protocol


class Lock(Protocol):
    """What the door loop needs of a lock. Starts locked. The door loop times each release."""

    def release(self) -> None: ...

    def relock(self) -> None: ...
