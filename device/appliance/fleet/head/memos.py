"""The head's sealed note on each delivery. A door keeps it, so that a restored head can learn what it had done."""

from contextlib import suppress

from appliance.app.fleet.roster import Roster
from appliance.app.fleet.rules import Rules
from appliance.domain.errors import ApplianceError
from appliance.fleet.channel import Channel
from appliance.fleet.messages import Cursor, Message
from appliance.store.access_record import Entry
from appliance.store.store import Store

MEMO_VERSION = 1  # Memos outlive releases, so they do not follow the messages' version.


class SiteMemo(Message):
    """What the head knew of the site as a whole."""

    rules: Rules
    lockdown: bool
    locked_down: tuple[str, ...]
    removed: tuple[str, ...]
    applied: tuple[str, ...] = ()  # The lockdowns begun at doors that this takes into account. See `Applied`.


class Memo(Message):
    """What the head knew of one user number, or of the site, when its log had reached `stamp`."""

    stamp: Cursor
    number: int
    entry: Entry | None = None  # Encrypted once more under the person's own key, which their removal destroys.
    applied: tuple[str, ...] = ()  # The doors' events that the entry takes into account.
    site: SiteMemo | None = None


class MemoSeal:
    """Seals memos under a key that no door has."""

    def __init__(self, roster: Roster) -> None:
        self._channel = Channel(roster.derived("memo", ""), MEMO_VERSION)

    def seal(self, memo: Memo) -> bytes:
        return self._channel.seal("memo", memo)

    def open(self, sealed: bytes) -> Memo | None:
        with suppress(ApplianceError):
            return self._channel.open("memo", sealed, Memo)
        return None


def stamp_now(store: Store) -> Cursor:
    rows = store.database.run("SELECT sequence, id FROM log ORDER BY sequence DESC LIMIT 1")
    return Cursor(sequence=rows[0][0], id=str(rows[0][1])) if rows else Cursor(sequence=store.log.end)


def is_remembered(store: Store, stamp: Cursor) -> bool:
    """False for a stamp from the time that a restore has lost. Ids are random, so no later entry passes for it."""
    found = store.database.value("SELECT id FROM log WHERE sequence = ?", [stamp.sequence])
    return bool(found == stamp.id) if found and stamp.id else stamp.sequence <= store.log.end
