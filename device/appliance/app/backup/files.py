"""Putting a backup into a file, which gets its name only once it has been read back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pydantic import Field

from appliance.app.backup.create import backup
from appliance.app.request import Query
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError, Conflict, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.files import flush, give_to_owner
from appliance.store.archive import HEADER, MAGIC, Archive, signed_by
from appliance.store.vault import Vault

PARTIAL = ".partial-"


class SaveBackup(Query[None]):
    """Write a backup to a file, in place of nothing but an earlier backup of the same site."""

    action = "site.save_backup"
    permission = Permission.MANAGE_SITE

    file: Path
    passphrase: str = Field(repr=False)

    def run(self, state: SiteState) -> None:
        save_backup(state.site, self.file, self.passphrase)

    def logged_as(self, state: SiteState) -> Event:
        return Event(kind=EventKind.BACKUP, state="saved")


def save_backup(site: Site, path: Path, passphrase: str) -> bool:
    """Gives whether the site is whole. If not, earlier backups may hold what this one lacks, and must be kept."""
    whole = True

    def on_damage() -> None:
        nonlocal whole
        whole = False
        if path.exists() and path.stat().st_size:
            raise Conflict(f"{path}: may hold what has since been damaged here, so it is kept; choose another name")

    if path.exists():
        _require_own(site, path, passphrase)
    try:
        with _named_when_done(path) as file:
            file.writelines(backup(site, passphrase, on_damage))
            file.flush()
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # To read the medium, and not the cache.
            file.seek(0)
            try:
                for _ in Archive(file, passphrase).pieces():
                    pass
            except ApplianceError as error:
                raise Unavailable(
                    f"{path}: not written, since it did not read back; its disk may be failing"
                ) from error
    except OSError as error:
        raise Unavailable(f"{path}: not written: {error.strerror}") from error
    return whole


def _require_own(site: Site, path: Path, passphrase: str) -> None:
    with path.open("rb") as old:
        header = old.read(HEADER.size)
        if header and not header.startswith(MAGIC):
            raise Conflict(f"{path}: exists, and is not a backup; choose another name")
        if not header or signed_by(header, Vault.load(site.key_path)):
            return
        old.seek(0)
        with suppress(ApplianceError):
            if (site.key_path.name, site.key_path.read_bytes()) in Archive(old, passphrase).pieces():
                return
    raise Conflict(f"{path}: is the backup of another site, or cannot be shown to be this one's; choose another name")


@contextmanager
def _named_when_done(path: Path) -> Iterator[BinaryIO]:
    """A file without a name vanishes with its process, even in a power cut."""
    draft = path.with_name(PARTIAL + path.name)
    draft.unlink(missing_ok=True)
    try:
        descriptor, unnamed = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o600), True
    except OSError:  # FAT and NFS have no such files. There the next backup deletes a draft that was left.
        descriptor, unnamed = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600), False
    try:
        with os.fdopen(descriptor, "r+b") as file:
            yield file
            if unnamed:
                # Only with a folder's descriptor does Python call linkat, which follows this link.
                os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)
        give_to_owner(draft, path.parent)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    flush(path.parent)
