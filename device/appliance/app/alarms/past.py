"""Alarms and failures stay on show, even after they have ended, until an operator acknowledges them."""

from pydantic import Field

from appliance.app.request import LocalCommand, Query
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError
from appliance.domain.event import REASONS, Event, EventKind, EventReason
from appliance.store.database import Database
from appliance.store.log.alarms import raised_since

ACKNOWLEDGED = "alarms_acknowledged"  # A setting: the sequence in the log through which they are.
PARTS = {
    EventKind.VISION: "camera fault",
    EventKind.SENSOR: "camera fault",
    EventKind.READER: "reader fault",
    EventKind.PANEL: "panel fault",
}


class PastAlarm(Checked):
    """All the alarms of one kind, at one door, that nobody has acknowledged."""

    name: str  # Such as "forced" or "camera fault".
    door: str
    count: int
    # Of the latest.
    sequence: int
    time: float
    message: str | None


class ListAlarms(Query[list[PastAlarm]]):
    """The alarms, and the failures of cameras and readers, since the last acknowledgement. The latest comes first."""

    action = "alarms.list"
    permission = Permission.VIEW

    def run(self, state: SiteState) -> list[PastAlarm]:
        database, alarms = state.store.database, dict[tuple[str, str], PastAlarm]()
        raised = raised_since(database, _acknowledged(database), [EventKind.ALARM, *PARTS])
        for kind, reason, door, count, sequence, time, message in raised:
            name = PARTS.get(kind) or REASONS.get(reason, EventReason.OTHER).value
            count += alarms.pop((name, door)).count if (name, door) in alarms else 0
            alarms[name, door] = PastAlarm(
                name=name, door=door, count=count, sequence=sequence, time=time, message=message
            )
        return list(reversed(alarms.values()))


class AcknowledgeAlarms(LocalCommand[None]):
    """Take alarms off the list. One that was raised after those which the operator saw stays on it."""

    action = "alarms.acknowledge"
    permission = Permission.ACKNOWLEDGE_ALARMS

    through: int = Field(ge=1)  # The highest `sequence` in the list that they saw.

    def run(self, transaction: Transaction) -> None:
        store = transaction.store
        if self.through > store.log.end:
            raise ApplianceError(f"the log has no entry {self.through}", field="through")
        if self.through > _acknowledged(store.database):
            store.database.set(ACKNOWLEDGED, str(self.through))
            transaction.log(Event(kind=EventKind.ACKNOWLEDGED, facts={"alarms_through_entry": self.through}))


def _acknowledged(database: Database) -> int:
    stored = database.setting(ACKNOWLEDGED) or ""
    return int(stored) if stored.isdecimal() else 0
