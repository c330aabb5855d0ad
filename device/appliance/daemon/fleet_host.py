"""Starts the link to a head or to its doors, once the site has either. Until then nothing of that is imported."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from appliance.app.running_door import RunningDoor
from appliance.app.writer import SiteWriter
from appliance.daemon.outbox import Listener
from appliance.domain.camera_names import STARTING
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventKind, health_event
from appliance.domain.kinds import SiteAlarm

if TYPE_CHECKING:
    from appliance.fleet.service import Service

LINKS = {None: None, "head": "broker", "door": "head"}  # What `status` calls the link, by the site's role.


class FleetHost:
    """Holds the head's or the door's service. If that cannot start, the door goes on from its own copy."""

    def __init__(
        self, writer: SiteWriter, door: RunningDoor, relay: Listener, alarm: Callable[[SiteAlarm, str | None], None]
    ) -> None:
        self.service: Service | None = None
        with writer.locked() as state:
            self.link = LINKS[state.role]
        self._writer, self._door, self._relay, self._alarm = writer, door, relay, alarm
        self._following = threading.Lock()
        self._followed: object = None
        self._fault: str | None = STARTING

    @property
    def fault(self) -> str | None:
        return self.service.fault if self.service else self._fault

    def follow(self) -> None:
        """After a command, which may have made the site a head or a joined door."""
        with self._writer.locked() as state:
            role = state.role
            identity = role, state.store.database.setting("fleet membership")
        if role is None or identity == self._followed:
            return
        with self._following:
            if identity == self._followed:
                return
            self._followed, self.link = identity, LINKS[role]
            self.close()
            try:
                self.service = self._head() if role == "head" else self._joined_door()
                self.service.start()
            except (ApplianceError, ValueError, ModuleNotFoundError) as error:
                missing = (
                    f"this needs {error.name}: run `pip install '.[fleet]'`" if isinstance(error, ImportError) else ""
                )
                self._fault = missing or str(error)
                self._writer.record(health_event(EventKind.FLEET, self._fault))

    def close(self) -> None:
        service, self.service = self.service, None
        if service:
            service.close()

    def _head(self) -> "Service":
        from appliance.fleet.head.service import HeadService

        return HeadService(self._writer, self._door, self._relay, self._alarm)

    def _joined_door(self) -> "Service":
        from appliance.fleet.door.service import DoorService

        return DoorService(self._writer, self._door)
