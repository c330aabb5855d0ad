"""What a joined door has taken away by itself, until its head has heard of that.

The head learns of it from the log, which a restore may lose. This copy is a setting that the access record keeps too.
"""

from contextlib import suppress
from typing import Self

from appliance.app.transaction import Transaction
from appliance.domain.checked import Checked
from appliance.domain.event import Event, EventKind, Named
from appliance.store.database import Database

HEAD = "the head"  # The actor of what a door does on its head's word.
UNHEARD = "fleet unheard"


class Unheard(Checked):
    """The log's entries for suspensions, lockdowns and uses of a pass. Like the log, they hold no name."""

    events: tuple[Event, ...] = ()
    ids: dict[int, str] = {}  # noqa: RUF012  Of the people whom they concern, by user number.

    @classmethod
    def load(cls, database: Database) -> Self:
        """It is only a second copy, so a damaged one is an empty one."""
        with suppress(ValueError):
            return cls.model_validate_json(database.setting(UNHEARD) or "{}")
        return cls()

    def save(self, database: Database) -> None:
        ids = {each.person.number: self.ids[each.person.number] for each in self.events if each.person}
        database.set(UNHEARD, self.model_copy(update={"ids": ids}).model_dump_json(exclude_defaults=True))


def keep_unheard(transaction: Transaction) -> None:
    """As the last step of each transaction. It does nothing at a single door or a head."""
    own = [each for each in transaction.events if each.actor != HEAD and _takes_away(each, transaction.touched)]
    if not own or transaction.state.role != "door":
        return
    database = transaction.store.database
    kept = Unheard.load(database)
    events, ids = list(kept.events), dict(kept.ids)
    for event in own:
        person = event.person and Named(number=event.person.number, name="")
        if person:
            ids[person.number] = database.value("SELECT id FROM people WHERE number = ?", [person.number])
        events.append(event.model_copy(update={"person": person, "claimed": None, "measures": None, "source": None}))
    Unheard(events=tuple(events), ids=ids).save(database)


def _takes_away(event: Event, touched: set[int]) -> bool:
    """A grant changes its person only if it uses their pass."""
    if event.kind == EventKind.LOCKDOWN:
        return event.state == "on"
    return bool(event.person and event.person.number in touched and (event.kind == EventKind.CHANGED or event.granted))
