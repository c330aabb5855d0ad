"""Whether a site is in lockdown."""

from pathlib import Path

from appliance.files import flush, give_to_owner
from appliance.store.database import Database

LOCKDOWN = "lockdown"  # The name of a setting, and of a file.
# A setting, empty unless a head's own door has a lockdown of its own: whether that is the only one in force there.
HEAD_ALONE, ALONE, NOT_ALONE = "lockdown_alone", "yes", "no"


def mark_lockdown(home: Path) -> None:
    """The file is empty, so a full disk has room for it, and it outlives a damaged database."""
    (home / LOCKDOWN).touch(0o600)
    give_to_owner(home / LOCKDOWN, home)
    flush(home)


def store_lockdown(database: Database, everywhere: bool | None = None, own: bool | None = None) -> None:
    """Set the site's lockdown, or that of a head's own door. The other stays, and either keeps the door shut."""
    everywhere = stored_everywhere(database) if everywhere is None else everywhere
    own = bool(database.setting(HEAD_ALONE)) if own is None else own
    database.set(LOCKDOWN, "on" if everywhere or own else "off")
    database.set(HEAD_ALONE, "" if not own else NOT_ALONE if everywhere else ALONE)


def stored_everywhere(database: Database) -> bool:
    return database.setting(LOCKDOWN) == "on" and database.setting(HEAD_ALONE) != ALONE


class LockdownState:
    """The one answer for decisions, orders and the lock. Whatever can keep it does, and only `end` lifts it."""

    def __init__(self, home: Path, database: Database) -> None:
        self._home, self._database = home, database
        self._begun = False  # All that is left on a disk that has turned read-only.

    @property
    def on(self) -> bool:
        return self.marked or self.in_database

    @property
    def in_database(self) -> bool:
        """This copy goes into backups."""
        return self._database.setting(LOCKDOWN) == "on"

    @property
    def everywhere(self) -> bool:
        """At a head, whether it holds for all its doors."""
        return self.marked or stored_everywhere(self._database)

    @property
    def own(self) -> bool:
        """At a head, whether its own door has one that outlasts a lockdown of all."""
        return bool(self._database.setting(HEAD_ALONE))

    @property
    def marked(self) -> bool:
        """Whether it is kept outside the database. It needs no lock."""
        return self._begun or (self._home / LOCKDOWN).exists()

    def begin(self) -> None:
        """In force at once, even if this then fails. It needs no lock."""
        self._begun = True
        mark_lockdown(self._home)

    def end(self) -> None:
        """Once the database has the end, and its entry in the log."""
        (self._home / LOCKDOWN).unlink(missing_ok=True)
        flush(self._home)
        self._begun = False
