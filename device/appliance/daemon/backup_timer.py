"""The daemon's thread that starts automatic backups."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from appliance.app.backup.automatic import LastBackup, note_fault, site_version
from appliance.app.retention import DAY
from appliance.app.site import Site
from appliance.app.writer import SiteWriter
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventReason, fault_event
from appliance.hardware.worker import Worker
from appliance.store.access_record import changes_made

TICK_SECONDS = 2.0
REST_SECONDS = 30.0  # After a backup, so that a run of changes shares the next one.
RETRY_SECONDS = 120.0
LONGEST_SECONDS = 3600.0
NICENESS = 19


class BackupTimer(Worker):
    """Makes a backup after a change, and daily. In a process of its own, no slow disk holds up the door."""

    def __init__(self, writer: SiteWriter) -> None:
        self._writer = writer
        self._fault: str | None = None  # The last, so that a lasting one is logged once.
        super().__init__()

    def _run(self) -> None:
        pause = TICK_SECONDS
        while not self._stopping.wait(pause):
            try:
                site = self._due()
                if site is None:
                    pause = TICK_SECONDS
                    continue
                if fault := self._back_up(site):
                    note_fault(site, fault)  # The process may have ended before it could.
            except (ApplianceError, OSError) as error:
                fault = str(error)
            if fault and fault != self._fault:
                self._writer.record(fault_event(EventReason.BACKUP_FAILED, f"backup: {fault}"))
            self._fault, pause = fault, RETRY_SECONDS if fault else REST_SECONDS

    def _due(self) -> Site | None:
        with self._writer.locked() as state:
            if state.config.backup is None:
                return None
            changes = changes_made(state.store.database)
        last = LastBackup.load(state.site)
        fresh = last.made is not None and 0 <= time.time() - last.made < DAY and not last.fault
        return None if fresh and last.version == site_version(state.site, changes) else state.site

    def _back_up(self, site: Site) -> str | None:
        """Gives the fault."""
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "appliance.app.backup", str(site.home)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        os.setpriority(os.PRIO_PROCESS, process.pid, NICENESS)
        deadline = time.monotonic() + LONGEST_SECONDS
        while not self._stopping.is_set() and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=0.2)[1].strip().rpartition("\n")[2]
                return (said or "it was stopped") if process.returncode else None
        process.terminate()
        with suppress(subprocess.TimeoutExpired):  # One that hangs on a dead disk must not keep the daemon.
            process.communicate(timeout=5)
        return None if self._stopping.is_set() else "it did not end within an hour"
