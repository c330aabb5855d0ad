"""Keeping a process's index of people up to date."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from appliance.app.site import Site
from appliance.domain.errors import ApplianceError
from appliance.store.people_index import roll_of

FOLLOW_SECONDS = 1.0
FILL_SECONDS = 5.0  # A larger site's console starts meanwhile, since it may be needed for a lockdown.


def follow_people(site: Site) -> None:
    """Fill the index and keep it fresh, so that no search waits for it and no removed name lingers."""
    filled = threading.Event()
    threading.Thread(target=_follow, args=(site, filled), daemon=True).start()
    filled.wait(FILL_SECONDS)


def _follow(site: Site, filled: threading.Event) -> None:
    journal, followed = Path(f"{site.database_path}-wal"), None
    while True:
        with suppress(ApplianceError, OSError):
            if (written := journal.stat().st_mtime_ns) != followed:
                with site.store() as store:
                    roll_of(store)
                followed = written
        filled.set()
        time.sleep(FOLLOW_SECONDS)
