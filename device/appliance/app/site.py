"""A site's folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from appliance.app.staging import tidy
from appliance.config.file import STARTER, Config, load_config
from appliance.domain.errors import ApplianceError, Conflict, Cure, NotFound
from appliance.files import content_id, write_whole
from appliance.store.database import Database
from appliance.store.store import Store
from appliance.store.vault import KEY_BYTES, Vault

SYSTEM_HOME = Path("/var/lib/appliance")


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
    def settings_paths(self) -> tuple[Path, ...]:
        """What the owner has set up, and a backup keeps."""
        return self.config_path, *(self.home / name for name in ("registration.json", "console.crt", "console.key"))

    def bundle_path(self, bundle: str) -> Path:
        return self.home / f"{bundle}.bundle"

    def has_bundle(self, bundle: str) -> bool:
        """Whether its file is here, and whole."""
        return self.bundle_path(bundle).is_file() and content_id(self.bundle_path(bundle)) == bundle

    def config(self) -> Config:
        self.require()
        return load_config(self.config_path)

    def store(self, upgrade: bool = False) -> Store:
        """For the app's own use. Only the holder of the right to write may `upgrade` an earlier schema."""
        self.require()
        return Store(self.database_path, Vault.load(self.key_path), upgrade)

    def require_absent(self) -> None:
        tidy(self.database_path)
        if self.database_path.exists():
            raise Conflict(f"{self.home}: already a site", Cure.CHANGE_BUNDLE)

    def create(self, bundle: Path, starter: str = STARTER) -> None:
        """The database comes last, since its presence is what makes the folder a site."""
        self.require_absent()
        if not self.config_path.exists():
            write_whole(self.config_path, starter.encode())
        load_config(self.config_path)
        self.config_path.chmod(0o600)
        # A key left without its database may still be the only one for a copy of that database.
        if not self.key_path.exists():
            write_whole(self.key_path, os.urandom(KEY_BYTES))
        for leftover in ("-wal", "-shm"):
            Path(f"{self.database_path}{leftover}").unlink(missing_ok=True)
        Database.create(self.database_path, Vault.load(self.key_path), self.add_bundle(bundle))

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
            raise NotFound(f"{self.home}: no site here ({self.database_path.name} is missing)", Cure.MAKE_SITE)
