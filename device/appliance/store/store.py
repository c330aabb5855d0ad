"""The parts of one open database."""

from collections import deque
from pathlib import Path
from types import TracebackType
from typing import Self

from appliance.store.audit import AuditLog
from appliance.store.biometrics import Biometrics
from appliance.store.database import Database
from appliance.store.directory import Directory
from appliance.store.usage import Usage
from appliance.store.vault import Vault


class Store:
    def __init__(self, path: Path, vault: Vault, salvage: bool = False) -> None:
        self.database = Database(path, vault, salvage)
        self.people = Directory(self.database)
        self.biometrics = Biometrics(self.database)
        self.log = AuditLog(self.database)
        self.usage = Usage(self.database)

    @property
    def bundle(self) -> str:
        """The id of the bundle in use. It is kept here so that it changes together with the templates."""
        return self.database.setting("bundle") or ""

    def require_readable(self) -> None:
        """SQLite's own check does not look inside what is encrypted."""
        self.database.require_sound()
        for person in self.people:
            self.biometrics.crops(person.number)
        for (bundle,) in self.database.run("SELECT DISTINCT bundle FROM templates"):
            deque(self.biometrics.templates(bundle), maxlen=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.database.close()
