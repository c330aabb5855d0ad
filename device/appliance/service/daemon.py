"""The daemon: puts the door's parts together, and takes them apart in order."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from appliance.access.door import Door
from appliance.errors import ApplianceError
from appliance.hardware.lock import Lock
from appliance.hardware.simulated import SimulatedLock, SimulatedReader
from appliance.service import bundles, orders, people  # noqa: F401  The server offers the requests that are defined.
from appliance.service.camera_choice import CameraChoice
from appliance.service.control import Order, Reply, Request, turn
from appliance.service.door_loop import DoorLoop
from appliance.service.events import Event, Listener, Outbox
from appliance.service.gate import Gate
from appliance.service.registry import Registry
from appliance.service.server import ControlServer
from appliance.service.site import Site
from appliance.service.supervisor import Supervisor
from appliance.service.vision_messages import Setup


class Daemon:
    """Use as `with Daemon(...) as daemon: daemon.run()`."""

    def __init__(self, site: Site, camera: str | None, listeners: Sequence[Listener], lock: Lock | None = None) -> None:
        config = site.config()
        self.camera = CameraChoice.of(config, camera)
        self._failure: Exception | None = None
        with ExitStack() as parts:
            if parts.enter_context(turn(site)):
                raise ApplianceError(f"{site.home}: a daemon is already running on this site")
            self.registry = parts.enter_context(closing(Registry(site)))
            self._outboxes = [parts.enter_context(closing(Outbox(listener))) for listener in listeners]
            # The door's events are logged from another thread, so that a slow disk cannot delay a relock.
            journal = parts.enter_context(closing(Outbox(lambda event: self.gate.record(event.kind, event.fields))))
            self.loop = DoorLoop(Door(config.door.release_seconds), lock or SimulatedLock(), journal.post)
            self.gate = Gate(self.registry, self.camera.label, self.loop.decide, self.publish)
            self.reader = SimulatedReader(self.gate.present)
            self.vision = Supervisor(self.gate, self._vision_setup, self.camera.live, self._finish)
            self._parts = parts.pop_all()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *failure: object) -> None:
        self._parts.close()

    def run(self) -> None:
        """Until `stop`, or the end of a recording."""
        with closing(ControlServer(self.registry.site, self)):
            self.gate.record("started", {"bundle": self.registry.bundle.design.name})
            self.vision.start()
            with closing(self.vision):
                self.loop.run()
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self.loop.stop()

    def publish(self, event: Event) -> None:
        for outbox in self._outboxes:
            outbox.post(event)

    def perform(self, request: Request[Reply]) -> Reply:
        if isinstance(request, Order):
            return request.run(self)
        with self.gate.lock:
            bundle = self.registry.store.bundle
            reply = request.run(self.registry)
            if self.registry.store.bundle != bundle:
                self.vision.restart()
                self.gate.change_gallery()
            return reply

    def _vision_setup(self) -> Setup:
        with self.gate.lock:
            return Setup(self.registry.bundle.path, self.camera, self.registry.config)

    def _finish(self, failure: Exception | None) -> None:
        self._failure = failure
        self.stop()
