"""Backing a site up. It only reads, so it needs neither the daemon nor its lock."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from appliance.app.bundles import PREVIOUS
from appliance.app.site import Site
from appliance.app.staging import scratch
from appliance.domain.errors import ApplianceError
from appliance.store.archive import packed

LEAST_PASSPHRASE = 8


def backup(site: Site, passphrase: str) -> Iterator[bytes]:
    """The backup file, in pieces. Whatever refuses it does so before the first piece."""
    if len(passphrase) < LEAST_PASSPHRASE:
        raise ApplianceError(f"a passphrase has at least {LEAST_PASSPHRASE} characters; several words are best")
    site.config()
    with scratch(site.home) as folder:
        copy = Site(folder)
        with site.store() as store:
            store.database.copy_to(copy.database_path)
        for path in (site.key_path, *filter(Path.exists, site.settings_paths)):
            shutil.copy(path, folder)
        with copy.store() as store:
            try:
                store.require_readable()
            except ApplianceError as error:
                raise ApplianceError(f"{site.database_path}: damaged; keep the last backup, and restore it") from error
            current, previous = store.bundle, store.database.setting(PREVIOUS)
        for bundle in filter(site.has_bundle, filter(None, (current, previous))):
            shutil.copy(site.bundle_path(bundle), folder)
        if not copy.bundle_path(current).exists():
            raise ApplianceError(f"{site.bundle_path(current)}: missing or damaged; see `appliance doctor`")
        yield from packed({path.name: path for path in sorted(folder.iterdir())}, time.time(), passphrase)
