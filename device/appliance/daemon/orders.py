"""Requests that only a running daemon can serve."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pydantic import Field

from appliance.app.control import Order
from appliance.app.status import Status
from appliance.daemon.vision_messages import Picture
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError
from appliance.domain.person import clean_card

if TYPE_CHECKING:
    from appliance.daemon.daemon import Daemon


STALE_SECONDS = 3.0


class Timely(Checked):
    """An order that may open the door, and so must not be obeyed after its sender has given up."""

    sent: float = Field(default_factory=time.monotonic)

    @contextmanager
    def still_wanted(self, daemon: "Daemon") -> Iterator[None]:
        with daemon.controller.lock:
            if time.monotonic() - self.sent > STALE_SECONDS:
                raise ApplianceError("the daemon was held up, so this was dropped; try again")
            yield


class Swipe(Order, Timely):
    card: str

    def run(self, daemon: "Daemon") -> None:
        with self.still_wanted(daemon):
            daemon.reader.swipe(clean_card(self.card))


class TypePin(Order, Timely):
    user: int = Field(ge=0, lt=10**12)
    pin: str = Field(max_length=64, repr=False)

    def run(self, daemon: "Daemon") -> None:
        with self.still_wanted(daemon):
            daemon.reader.type_pin(self.user, self.pin)


class Unlock(Order, Timely):
    """Release the lock for the usual time."""

    by: str = Field(min_length=1, max_length=200)  # Who asked, for the log.

    def run(self, daemon: "Daemon") -> None:
        with self.still_wanted(daemon):
            daemon.unlock(self.by)


class GetStatus(Order):
    def run(self, daemon: "Daemon") -> Status:
        return daemon.status()


class Reload(Order):
    def run(self, daemon: "Daemon") -> list[str]:
        """The changed keys that need a restart."""
        return daemon.reload()


class TakeLastCard(Order):
    """The number last read, known or not. Asking forgets it."""

    def run(self, daemon: "Daemon") -> str | None:
        with daemon.controller.lock:
            card, daemon.controller.last_card = daemon.controller.last_card, None
        return card


class NoteLogin(Order):
    accepted: bool
    by: str = Field(max_length=200)

    def run(self, daemon: "Daemon") -> None:
        daemon.controller.record("login", {"state": "accepted" if self.accepted else "wrong password", "by": self.by})


class TakePicture(Order):
    def run(self, daemon: "Daemon") -> Picture:
        return daemon.vision.picture()
