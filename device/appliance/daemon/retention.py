"""Erasing faces that go unused, and log entries that have grown old."""

import threading
import time
from contextlib import suppress

from appliance.app.clock import clock_trusted
from appliance.app.state import SiteState
from appliance.daemon.controller import AccessController
from appliance.domain.errors import ApplianceError

DAY = 86400.0
FIRST_ROUND_SECONDS = 60.0
ROUND_SECONDS = 3600.0
PAUSE_SECONDS = 0.05  # Between steps, for the cards that wait.


def expire_some(registry: SiteState) -> bool:
    """One short step. False when nothing is due."""
    store, privacy = registry.store, registry.config.privacy
    if not clock_trusted(registry.config.time):
        return False
    with store.database.transaction():
        store.usage.advance(0)  # Someone may have entered since the last step.
        unused = store.usage.unused_face(privacy.erase_after_days * DAY) if privacy.erase_after_days else None
        if person := store.people.by_number(unused):
            store.biometrics.drop_face(person.number)
            # Their factors stay, so that their card still asks for a face.
            store.people.save(person.model_copy(update={"spectra": ()}))
            store.log.add("erased", {"reason": f"face unused for {privacy.erase_after_days} days"}, person.number)
        elif not (privacy.log_days and store.log.drop_oldest(store.usage.logged_before(privacy.log_days * DAY))):
            return False
    if person:
        registry.refresh(person.number)
    return True


class Housekeeper:
    """Counts the time that the daemon runs, and once an hour erases what is due."""

    def __init__(self, controller: AccessController) -> None:
        self._controller = controller
        self._counted_to = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_house, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _keep_house(self) -> None:
        if self._closing.wait(FIRST_ROUND_SECONDS):
            return
        while not self._closing.is_set():
            try:
                self._count()
                self._expire()
            except ApplianceError as error:
                self._controller.record("fault", {"reason": f"retention: {error}"})
            self._closing.wait(ROUND_SECONDS)
        with suppress(ApplianceError):
            self._count()

    def _count(self) -> None:
        with self._controller.lock:
            now = time.monotonic()
            self._controller.registry.store.usage.advance(now - self._counted_to)
            self._counted_to = now

    def _expire(self) -> None:
        registry, erased = self._controller.registry, False
        while not self._closing.wait(PAUSE_SECONDS):
            with self._controller.lock:
                if not expire_some(registry):
                    break
            erased = True
        if erased:
            with self._controller.lock:
                registry.store.database.scrub()
