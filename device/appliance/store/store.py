"""The parts of one open database."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from appliance.domain.errors import Cure, StoreFailed, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.store.accounts import AccountRepository
from appliance.store.audit import AuditLog
from appliance.store.database import SCHEMA_VERSION, Database
from appliance.store.faces import FaceRepository
from appliance.store.log.pictures import PictureRepository
from appliance.store.people import MOST_NAMED, PeopleRepository
from appliance.store.usage import UsageClock
from appliance.store.vault import Vault


class EarlierRelease(Unavailable):
    """The database needs an upgrade, which only the site's one writer may make."""


@dataclass(frozen=True)
class Damage:
    """The user numbers of those whose record, or whose face, cannot be read."""

    records: tuple[int, ...]
    faces: tuple[int, ...]

    def __bool__(self) -> bool:
        return bool(self.records or self.faces)

    def __str__(self) -> str:
        parts = [f"record of user {each}" for each in self.records] + [f"face of user {each}" for each in self.faces]
        more = f" and {len(parts) - MOST_NAMED} more" if len(parts) > MOST_NAMED else ""
        return f"damaged: the {', the '.join(parts[:MOST_NAMED])}{more}"


class Store:
    """A site's database, with a repository for each thing that it holds."""

    def __init__(self, path: Path, vault: Vault, upgrade: bool = False, salvage: bool = False) -> None:
        self.database = Database(path, vault, salvage)
        self.salvaged = False  # True for a copy of what could be read of a damaged file.
        try:
            self.people = PeopleRepository(self.database)
            self.faces = FaceRepository(self.database)
            self.accounts = AccountRepository(self.database)
            self.log = AuditLog(self.database)
            self.pictures = PictureRepository(self.database)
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
        if damage := self.damage():
            raise StoreFailed(f"{self.database.path}: {damage}", Cure.RESTORE)

    def damage(self) -> Damage:
        """Decrypts everyone's record and face."""
        records, faces = [], []
        for number in self.people.numbers():
            with self.database.reading():  # For one person at a time, since a long reader holds up an erasure.
                person = None
                with suppress(StoreFailed):
                    person = self.people.by_number(number)
                if person and self.faces.is_damaged(person):
                    faces.append(number)
                elif not person and self.people.is_damaged(number):
                    records.append(number)
        return Damage(tuple(records), tuple(faces))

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
