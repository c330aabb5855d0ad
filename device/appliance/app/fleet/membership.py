"""What a joined door stores of its head."""

from typing import Self

from pydantic import Field

from appliance.app.fleet.address import Broker, Login
from appliance.app.fleet.notes import read_note, write_note
from appliance.domain.checked import Checked
from appliance.store.database import Database


class Membership(Checked):
    """A door's place in a fleet."""

    fleet: str
    door: str  # Its id.
    name: str
    broker: Broker
    login: Login
    key: bytes = Field(repr=False)  # Known only to this door and its head.
    joined_at: int = 0  # The log up to this sequence is history: the head shows it, and acts on none of it.
    removed: bool = False

    @classmethod
    def load(cls, database: Database) -> Self | None:
        return read_note(database, "membership", cls)

    def save(self, database: Database) -> None:
        write_note(database, "membership", self)
