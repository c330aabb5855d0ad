"""Backing a site up. It only reads, so it needs neither the daemon nor its lock."""

import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from pydantic import Field

from appliance.app.faults.rebuilding import rebuild_if_damaged
from appliance.app.models.commands import PREVIOUS
from appliance.app.request import Query
from appliance.app.site import Site
from appliance.app.staging import scratch
from appliance.app.state import SiteState
from appliance.config.last_good import GoodConfig
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError, Cure, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.files import write_whole
from appliance.store.archive import packed
from appliance.store.vault import Vault

LEAST_PASSPHRASE = 8
LONGEST_PASSPHRASE = 1000


class MakeBackup(Query[Iterator[bytes]]):
    """The whole site, with its key, as one encrypted file."""

    action = "site.backup"
    permission = Permission.MANAGE_SITE

    passphrase: str = Field(repr=False)

    def run(self, state: SiteState) -> Iterator[bytes]:
        return backup(state.site, clean_passphrase(self.passphrase))

    def logged_as(self, state: SiteState) -> Event:
        return Event(kind=EventKind.BACKUP, state="downloaded")


def read_passphrase(source: BinaryIO, origin: str) -> str:
    line = source.readline(LONGEST_PASSPHRASE + 1)
    if not line.strip() or len(line) > LONGEST_PASSPHRASE:
        raise ApplianceError(f"{origin}: expected the passphrase as one line, of up to {LONGEST_PASSPHRASE} bytes")
    try:
        return line.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise ApplianceError(f"{origin}: the passphrase is not UTF-8 text") from error


def clean_passphrase(typed: str) -> str:
    if len(typed) < LEAST_PASSPHRASE:
        raise ApplianceError(f"a passphrase has at least {LEAST_PASSPHRASE} characters; several words are best")
    return typed


def backup(site: Site, passphrase: str, on_damage: Callable[[], object] = bool) -> Iterator[bytes]:
    """The backup file, in pieces. Whatever refuses it does so before the first piece. Damage spares the rest."""
    clean_passphrase(passphrase)
    site.require()
    config = GoodConfig.in_force(site)
    with scratch(site.home) as folder:
        copy = Site(folder)
        with site.store() as store:
            store.database.copy_to(copy.database_path)
        for path in (site.key_path, *filter(Path.exists, site.settings_paths)):
            shutil.copy(path, folder)
        write_whole(copy.config_path, config.content)
        try:
            rebuilt = rebuild_if_damaged(copy)
        except ApplianceError as error:
            raise Unavailable(f"{site.database_path}: damaged; keep the last backup, and restore it") from error
        with copy.store() as store:
            if rebuilt or store.damage():
                on_damage()
            current, previous = store.bundle, store.database.setting(PREVIOUS)
        for bundle in filter(site.has_bundle, filter(None, (current, previous))):
            shutil.copy(site.bundle_path(bundle), folder)
        if not copy.bundle_path(current).exists():
            raise Unavailable(f"{site.bundle_path(current)}: missing or damaged", Cure.RUN_DOCTOR)
        yield from packed(
            {path.name: path for path in sorted(folder.iterdir())}, time.time(), passphrase, Vault.load(copy.key_path)
        )
