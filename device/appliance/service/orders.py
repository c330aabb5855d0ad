"""Requests that only a running daemon can serve."""

from typing import TYPE_CHECKING

from pydantic import Field

from appliance.access.people import clean_card
from appliance.service.control import Order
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


class TakePicture(Order):
    def run(self, daemon: "Daemon") -> Picture:
        return daemon.vision.picture()
