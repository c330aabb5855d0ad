"""Requests that only a running daemon can serve."""

from typing import TYPE_CHECKING

from pydantic import Field

from appliance.access.people import clean_card
from appliance.service.control import Order
from appliance.service.status import Status
from appliance.service.vision_messages import Picture

if TYPE_CHECKING:
    from appliance.service.daemon import Daemon


class Swipe(Order):
    card: str

    def run(self, daemon: "Daemon") -> None:
        daemon.reader.swipe(clean_card(self.card))


class TypePin(Order):
    user: int = Field(ge=0, lt=10**12)
    pin: str = Field(max_length=64, repr=False)

    def run(self, daemon: "Daemon") -> None:
        daemon.reader.type_pin(self.user, self.pin)


class Unlock(Order):
    """Release the lock for the usual time."""

    by: str = Field(min_length=1, max_length=200)  # Who asked, for the log.

    def run(self, daemon: "Daemon") -> None:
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
        with daemon.gate.lock:
            card, daemon.gate.last_card = daemon.gate.last_card, None
        return card


class NoteLogin(Order):
    accepted: bool
    by: str = Field(max_length=200)

    def run(self, daemon: "Daemon") -> None:
        daemon.gate.record("login", {"state": "accepted" if self.accepted else "wrong password", "by": self.by})


class TakePicture(Order):
    def run(self, daemon: "Daemon") -> Picture:
        return daemon.vision.picture()
