"""Keeping a process's index of people up to date."""

import time
from contextlib import suppress
from pathlib import Path

from appliance.app.site import Site
from appliance.domain.errors import ApplianceError
from appliance.store.people_index import roll_of

FOLLOW_SECONDS = 1.0


def follow_people(site: Site) -> None:
    """For a thread of a process that stays. No search then waits for a large import, and no removed name lingers."""
    journal, followed = Path(f"{site.database_path}-wal"), None
    while True:
        with suppress(ApplianceError, OSError):
            if (written := journal.stat().st_mtime_ns) != followed:
                with site.store() as store:
                    roll_of(store)
                followed = written
        time.sleep(FOLLOW_SECONDS)
