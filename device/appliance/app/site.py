"""A site's folder."""

import os
from dataclasses import dataclass
from math import inf
from pathlib import Path

from appliance.app.staging import commit, scratch, tidy
from appliance.config.file import STARTER, Config, load_config
from appliance.config.last_good import GoodConfig
from appliance.domain.errors import ApplianceError, Conflict, Cure, NotFound, Unavailable
from appliance.files import content_id, write_whole
from appliance.store.database import Database
from appliance.store.store import Store
from appliance.store.vault import KEY_BYTES, Vault

SYSTEM_HOME = Path("/var/lib/appliance")
REPLACED = "replaced-"  # Starts the name of a folder of what a restore has replaced.


@dataclass(frozen=True)
class Site:
    """The folder that holds one door's config, database, key and bundles."""

    home: Path

    @classmethod
    def default(cls) -> "Site":
        if chosen := os.environ.get("APPLIANCE_HOME"):
            return cls(Path(chosen).expanduser().absolute())
        if SYSTEM_HOME.is_dir():
            if not os.access(SYSTEM_HOME, os.X_OK):
                raise ApplianceError(f"{SYSTEM_HOME}: this site belongs to the service; run the command with sudo")
            return cls(SYSTEM_HOME)
        return cls(Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "appliance")

    @property
    def config_path(self) -> Path:
        return self.home / "config.toml"

    @property
    def database_path(self) -> Path:
        return self.home / "site.db"

    @property
    def key_path(self) -> Path:
        return self.home / "site.key"

    @property
    def relay_path(self) -> Path:
        return self.home / "relay.json"

    @property
    def ledger_path(self) -> Path:
        return self.home / "site.ledger"

    @property
    def access_path(self) -> Path:
        return self.home / "site.access"

    @property
    def last_backup_path(self) -> Path:
        return self.home / "backup.json"

    @property
    def settings_paths(self) -> tuple[Path, ...]:
        """What the owner has set up, and a backup keeps."""
        return self.config_path, *(self.home / name for name in ("registration.json", "console.crt", "console.key"))

    def bundle_path(self, bundle: str) -> Path:
        return self.home / f"{bundle}.bundle"

    def has_bundle(self, bundle: str) -> bool:
        """Whether its file is here, and whole."""
        return self.bundle_path(bundle).is_file() and content_id(self.bundle_path(bundle)) == bundle

    def config(self) -> Config:
        """While config.toml is refused, the last good one counts, as it does at the door."""
        self.require()
        return GoodConfig.in_force(self).config

    def store(self, upgrade: bool = False) -> Store:
        """For the app's own use. Only the holder of the right to write may `upgrade` an earlier schema."""
        self.require()
        return Store(self.database_path, Vault.load(self.key_path), upgrade)

    def require_absent(self) -> None:
        tidy(self.database_path)
        if self.database_path.exists():
            raise Conflict(f"{self.home}: already a site", Cure.CHANGE_BUNDLE)
        self._require_no_remains()

    def create(self, bundle: Path, starter: str = STARTER) -> None:
        """The key and the database appear together, since a key alone is the sign of a lost database."""
        self.require_absent()
        if not self.config_path.exists():
            write_whole(self.config_path, starter.encode())
        load_config(self.config_path)
        self.config_path.chmod(0o600)
        with scratch(self.home) as folder:
            new = Site(folder / "new")
            new.make_folder()
            write_whole(new.key_path, os.urandom(KEY_BYTES))
            Database.create(new.database_path, Vault.load(new.key_path), self.add_bundle(bundle))
            commit(new.home, self.database_path)

    def make_folder(self) -> None:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home.chmod(0o700)

    def add_bundle(self, source: Path) -> str:
        """Copy a bundle in, and give its id."""
        bundle = content_id(source)
        write_whole(self.bundle_path(bundle), source.read_bytes())
        return bundle

    def keep_bundles(self, *kept: str) -> None:
        """Delete the files of all others."""
        for path in self.home.glob(self.bundle_path("[0-9a-f]" * 16).name):
            if path.stem not in kept:
                path.unlink()

    def require(self) -> None:
        tidy(self.database_path)
        if not self.database_path.exists():
            self._require_no_remains()
            raise NotFound(f"{self.home}: no site here ({self.database_path.name} is missing)", Cure.MAKE_SITE)

    def erase_replaced_databases(self, before: float = inf) -> None:
        """Those set aside before this time. They may be too damaged to erase one person from, so they go whole."""
        for path in self.home.glob(f"{REPLACED}*/{self.database_path.name}*"):
            if path.stat().st_mtime < before:
                path.unlink()

    def _require_no_remains(self) -> None:
        """A new site on the remains of one would give its user numbers out again, and pass for it."""
        if any(path.exists() for path in (self.key_path, self.ledger_path, self.access_path)):
            raise Unavailable(
                f"{self.database_path}: missing from this site (with no backup, empty the folder to start anew)",
                Cure.RESTORE,
            )
