"""The parts of one open database."""

from pathlib import Path
from typing import Self

from appliance.domain.errors import Cure, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.store.audit import AuditLog
from appliance.store.database import SCHEMA_VERSION, Database
from appliance.store.faces import FaceRepository
from appliance.store.people import PeopleRepository
from appliance.store.usage import UsageClock
from appliance.store.vault import Vault


class EarlierRelease(Unavailable):
    """The database needs an upgrade, which only the site's one writer may make."""


class Store:
    """A site's database, with a repository for each thing that it holds."""

    def __init__(self, path: Path, vault: Vault, upgrade: bool = False, salvage: bool = False) -> None:
        self.database = Database(path, vault, salvage)
        self.salvaged = False  # True for a copy of what could be read of a damaged file.
        try:
            self.people = PeopleRepository(self.database)
            self.faces = FaceRepository(self.database)
            self.log = AuditLog(self.database)
            self.usage = UsageClock(self.database)
            if self.database.outdated:
                self._upgrade(upgrade)
        except BaseException:
            self.close()
            raise

    @property
    def bundle(self) -> str:
        """The id of the bundle in use. It is kept here so that it changes together with the templates."""
        return self.database.setting("bundle") or ""

    def sound(self) -> bool:
        return self.database.sound() and not self.salvaged

    def require_readable(self) -> None:
        """SQLite's own check does not look inside what is encrypted."""
        self.database.require_sound()
        for person in self.people:
            self.faces.require_readable(person.number)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _upgrade(self, allowed: bool) -> None:
        if not allowed:
            raise EarlierRelease(f"{self.database.path}: is still in use by an earlier release", Cure.RESTART_DAEMON)
        with self.database.upgrading():
            self.log.add(Event(kind=EventKind.UPGRADED, facts={"schema": SCHEMA_VERSION}))
