"""Watches the site's own files while the door runs, and raises an alarm for each kind of trouble."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf

from appliance.app.clock import is_behind, just_synchronised
from appliance.app.door_orders import TrustClock
from appliance.app.faults.reserve import fill_reserve
from appliance.app.lockdown import LOCKDOWN
from appliance.app.writer import SiteWriter
from appliance.daemon.controller import AccessController
from appliance.domain.actor import DOOR
from appliance.domain.errors import ApplianceError, StoreFailed
from appliance.domain.event import Event, EventKind, EventReason
from appliance.domain.kinds import SiteAlarm
from appliance.memory import release_freed_memory
from appliance.store.vault import Vault

TICK_SECONDS = 1.0
INSPECTION_SECONDS = 86400.0  # Decay changes no file's date, so everything is also read this often.
REST = 50  # After an inspection, the next waits this many times as long as it took.
LEAST_RESTED = 0.2  # One that took fewer seconds needs no rest.


class SiteWatch:
    """Checks the key, the database, the bundle and the disk, and stores what had to wait for them."""

    def __init__(self, writer: SiteWriter, controller: AccessController, rebuilt: bool) -> None:
        self.faults: dict[SiteAlarm, str] = {}  # Replaced whole, so any thread may read it.
        self._writer, self._controller = writer, controller
        self._noting = threading.Lock()
        with writer.locked() as state:
            self._site, self._log, self._key_check = state.site, state.store.log, state.store.database.vault.key_check
            self._site_store = state.second_store
        self._inode = self._site.database_path.stat().st_ino
        self._rebuilt = "the database had damaged pages, and was rebuilt without them" if rebuilt else None
        self._damage: str | None = None
        self._unsound: str | None = None
        self._inspected: tuple[int, int] | None = None  # The file's date and size then.
        self._rested_at = self._due_at = -inf
        self._newest = 0  # The highest sequence seen in the log.

    @contextmanager
    def running(self) -> Iterator[None]:
        stopping = threading.Event()

        def watch() -> None:
            self.look()
            while not stopping.wait(TICK_SECONDS):
                self.look()

        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join(timeout=2)  # It may be in the middle of a large database.

    def look(self) -> None:
        self.note("disk full", self._disk_fault())
        self.note("database or key", self._database_fault() or self._key_fault())
        with suppress(ApplianceError, OSError):
            self._catch_up()
        damage = (self._rebuilt, self._damage, self._controller.bundle_fault)
        self.note("damaged data", "; ".join(filter(None, damage)))

    def inspect_soon(self) -> None:
        self._due_at = -inf

    def note(self, alarm: SiteAlarm, fault: str | None) -> None:
        """Raise an alarm, or with no fault end it."""
        with self._noting:
            if self.faults.get(alarm) == (fault or None):
                return
            others = {key: each for key, each in self.faults.items() if key != alarm}
            self.faults = others | {alarm: fault} if fault else others
        state, reason = "on" if fault else "off", EventReason(alarm)
        self._writer.record(Event(kind=EventKind.ALARM, state=state, reason=reason, message=fault or None))

    def _disk_fault(self) -> str | None:
        try:
            return None if fill_reserve(self._site.home) else "free some space, before the log's reserve runs out"
        except OSError as error:
            return f"{self._site.home}: {error.strerror}"

    def _key_fault(self) -> str | None:
        try:
            if Vault.load(self._site.key_path).key_check != self._key_check:
                return f"{self._site.key_path}: overwritten; put it back or restore a backup, or the next start fails"
        except StoreFailed as error:
            return str(error)
        return None

    def _database_fault(self) -> str | None:
        # The file is never opened but through SQLite, since closing it would drop SQLite's locks.
        path = self._site.database_path
        try:
            file = path.stat()
        except OSError:
            file = None
        if file is None or file.st_ino != self._inode:
            self._writer.halted = f"{path}: deleted or replaced while the daemon ran"
        elif time.monotonic() >= self._rested_at:
            stamp = file.st_mtime_ns, file.st_size
            if stamp != self._inspected or time.monotonic() >= self._due_at:
                self._inspected = stamp
                self._inspect()
        return self._writer.halted or self._unsound

    def _inspect(self) -> None:
        began = time.monotonic()
        self._due_at = began + INSPECTION_SECONDS
        try:
            if self._check_pages():
                with self._site_store() as store:  # It reads one person at a time, and so holds up no erasure.
                    damage = store.damage()
                self._unsound, self._damage = None, str(damage) if damage else None
            else:
                self.inspect_soon()
        except ApplianceError as error:
            self._unsound = str(error)
        release_freed_memory()  # After this, and after whatever has changed the database.
        took = time.monotonic() - began
        self._rested_at = began + REST * took * (took > LEAST_RESTED)

    def _check_pages(self) -> bool:
        """False if it was broken off for a command, such as a removal that must wipe old pages."""
        with self._writer.inspecting() as store:
            store.database.give_way(self._writer.tidying_waits.is_set)
            try:
                store.database.require_sound()
            except StoreFailed:
                if self._writer.tidying_waits.is_set():
                    return False
                raise
            if store.log.end < self._newest:
                self._writer.halted = f"{store.database.path}: overwritten with an older copy while the daemon ran"
            self._newest = store.log.end
        return True

    def _catch_up(self) -> None:
        self._writer.catch_up()
        if self._controller.bundle_fault:
            self._controller.retry_bundle()
        if is_behind(self._log.latest_time) and just_synchronised():
            self._writer.run(TrustClock(), DOOR)
        with self._writer.locked() as state:
            self._newest = max(self._newest, self._log.end)
            if state.lockdown.on and not state.lockdown.in_database:
                with self._writer.transaction():
                    state.store.database.set(LOCKDOWN, "on")
