"""Opening a private copy of a database that may be damaged, for a restore to read what it can."""

from contextlib import closing, suppress
from pathlib import Path

from appliance.domain.errors import Unavailable
from appliance.store.database import Database, build
from appliance.store.log.index import INDEX_TABLES
from appliance.store.store import Store
from appliance.store.vault import Vault


def open_salvaged(path: Path, vault: Vault) -> Store:
    """A damaged file cannot be upgraded in place, so its readable rows go into a sound file of the same schema."""
    with closing(Database(path, vault, salvage=True)) as damaged:
        if not damaged.outdated or damaged.sound():
            return Store(path, vault, upgrade=True, salvage=True)
        copy_path = path.with_name("salvaged.db")
        build(copy_path, vault, damaged.version)
        with closing(Database(copy_path, vault)) as copy:
            copy.run("PRAGMA foreign_keys = OFF")
            tables = [name for (name,) in copy.run("SELECT name FROM sqlite_master WHERE type = 'table'")]
            broken = [
                table for table in tables if table not in INDEX_TABLES and not _copy_readable(damaged, copy, table)
            ]
    store = Store(copy_path, vault, upgrade=True)
    store.salvaged = True
    # Part of a log or of a face must not pass for the whole, so reading these fails as it did in the damaged file.
    for table, now_called in (("log", "log"), ("templates", "templates"), ("crops", "shots")):
        if table in broken:
            store.database.run(f"DROP TABLE {now_called}")
    return store


def _copy_readable(source: Database, target: Database, table: str) -> bool:
    """From the first row up to the damage, then from the last row back to it. True if there was none."""
    for order in ("", "ORDER BY 1 DESC"):
        with target.transaction(), suppress(Unavailable):
            for row in source.stream(f"SELECT * FROM {table} {order}"):
                target.run(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
            return True
    return False
