"""Automatic backups: making the next one, deleting old ones, and telling how they stand."""

import re
import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from pydantic import ValidationError

from appliance.app.backup.create import read_passphrase
from appliance.app.backup.files import PARTIAL, save_backup
from appliance.app.request import Query
from appliance.app.running_door import BackupStatus
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.config.backup import BackupConfig
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.files import content_id, write_whole
from appliance.store.access_record import changes_made

KEEP_NEWEST = 3  # Besides the last of each day.


class LastBackup(Checked):
    """The file `backup.json`: the newest automatic backup, and how the last try went."""

    made: float | None = None
    file: str = ""
    version: str = ""  # See `site_version`.
    fault: str | None = None

    @classmethod
    def load(cls, site: Site) -> "LastBackup":
        """Without it, the next backup is simply due."""
        try:
            return cls.model_validate_json(site.last_backup_path.read_bytes())
        except (OSError, ValidationError):
            return cls()

    def save(self, site: Site) -> None:
        write_whole(site.last_backup_path, self.model_dump_json().encode())


class RotateBackups(Query[Path]):
    """Add a backup to the folder of [backup], and only then delete this site's old ones. Gives the new file."""

    action = "site.rotate_backups"
    permission = Permission.MANAGE_SITE

    def run(self, state: SiteState) -> Path:
        site, config = state.site, state.config.backup
        if config is None:
            raise ApplianceError("name a file to write, or give a folder and a passphrase_file under [backup]")
        version = site_version(site, changes_made(state.store.database))
        try:
            file = _rotate(site, config, f"door-{state.store.database.vault.digest('backup name', b'').hex()[:8]}-")
        except (ApplianceError, OSError) as error:
            note_fault(site, cause_of(error))
            raise
        LastBackup(made=time.time(), file=str(file), version=version).save(site)
        return file

    def logged_as(self, state: SiteState) -> Event:
        return Event(kind=EventKind.BACKUP, state="saved to the backup folder")


class CheckBackups(Query[str]):
    """The age of the newest automatic backup. It is an error if that is overdue or gone, or the last try failed."""

    action = "site.check_backups"
    permission = Permission.MANAGE_SITE

    def run(self, state: SiteState) -> str:
        status, file = backup_status(state.site, state.config.backup), LastBackup.load(state.site).file
        if status.automatic and (status.fault or status.overdue):
            raise Unavailable(str(status))
        if status.automatic and not Path(file).is_file():
            raise Unavailable(f"{file}: the newest backup is gone")
        return str(status)


def cause_of(error: ApplianceError | OSError) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)


def note_fault(site: Site, fault: str) -> None:
    """For `status` and `doctor`, until a backup succeeds."""
    with suppress(OSError):
        LastBackup.load(site).model_copy(update={"fault": fault}).save(site)


def backup_status(site: Site, config: BackupConfig | None) -> BackupStatus:
    if config is None:
        return BackupStatus(automatic=False)
    last = LastBackup.load(site)
    age = None if last.made is None else max(0, time.time() - last.made)
    return BackupStatus(automatic=True, age_seconds=age, fault=last.fault)


def site_version(site: Site, changes: int) -> str:
    """It differs after any change to people, lockdown, the bundle or the settings."""
    return " ".join([str(changes), *(content_id(path) for path in site.settings_paths if path.exists())])


def _rotate(site: Site, config: BackupConfig, prefix: str) -> Path:
    """Backups are ordered by their number, since a wrong clock must not make the newest look the oldest."""
    folder, secret = site.home / config.folder, site.home / config.passphrase_file
    with secret.open("rb") as source:
        passphrase = read_passphrase(source, str(secret))
    # The folder is never made: where a disk is not mounted, that would put backups on the door's own card.
    names = (re.fullmatch(rf"{prefix}([0-9]+)-([0-9-]{{10}})\.backup", path.name) for path in folder.iterdir())
    found = sorted((int(name[1]), name[2], name[0]) for name in names if name)
    number, today = found[-1][0] + 1 if found else 1, date.today().isoformat()
    file = folder / f"{prefix}{number:06}-{today}.backup"
    if not save_backup(site, file, passphrase):
        return file
    found.append((number, today, file.name))
    last_of_days = sorted({each[1]: each for each in found}.values())
    for *_, name in set(found) - {*found[-KEEP_NEWEST:], *last_of_days[-config.keep_days :]}:
        (folder / name).unlink(missing_ok=True)
    for draft in folder.glob(f"{PARTIAL}{prefix}*"):
        draft.unlink(missing_ok=True)
    return file
