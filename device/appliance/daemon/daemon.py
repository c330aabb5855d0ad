"""The daemon: puts the door's parts together, and takes them apart in order."""

from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any

from appliance.app import bundles  # noqa: F401  The server offers their requests.
from appliance.app.admission import Lockdown, locked_down
from appliance.app.clock import local_time
from appliance.app.console_access import SetPassword
from appliance.app.control import Order, Reply, Request, turn
from appliance.app.events import Event, Listener, Outbox
from appliance.app.people import changes as people  # noqa: F401  The server offers their requests.
from appliance.app.people import roster  # noqa: F401  The server offers their requests.
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.app.status import Status
from appliance.capture.choice import CameraChoice
from appliance.config.wiring import OsdpConfig
from appliance.daemon import (
    orders,  # noqa: F401  The server offers their requests.
    retention,
)
from appliance.daemon.console_host import ConsoleHost
from appliance.daemon.controller import AccessController
from appliance.daemon.door_loop import DoorLoop
from appliance.daemon.relay import claim_relay
from appliance.daemon.reload import changed_keys, reloaded
from appliance.daemon.server import ControlServer
from appliance.daemon.supervisor import Supervisor
from appliance.daemon.vision_messages import Setup
from appliance.daemon.wiring import Wiring
from appliance.domain.errors import ApplianceError
from appliance.domain.reasons import Reason
from appliance.hardware.lock import Lock
from appliance.hardware.simulated import SimulatedLock, SimulatedReader

if TYPE_CHECKING:
    from appliance.integrations.mqtt import Bridge


class Daemon:
    """Use as `with Daemon(...) as daemon: daemon.run()`."""

    def __init__(self, site: Site, camera: str | None, listeners: Sequence[Listener], lock: Lock | None = None) -> None:
        config = site.config()
        self.camera = CameraChoice.of(config, camera)
        self._failure: Exception | None = None
        self._restart_for: list[str] = []
        with ExitStack() as parts:
            if parts.enter_context(turn(site)):
                raise ApplianceError(f"{site.home}: a daemon is already running on this site")
            # First, since a daemon that was killed may have left the relay released.
            if lock is None and (relay := claim_relay(site, config)):
                lock = parts.enter_context(closing(relay))
            lock = lock or SimulatedLock()
            self._simulated = isinstance(lock, SimulatedLock)
            self.registry = parts.enter_context(closing(SiteState(site)))
            self.registry.config = config
            self.registry.store.database.require_sound()
            self._bridge: Bridge | None = None
            if config.mqtt:
                from appliance.integrations import mqtt

                self._bridge = parts.enter_context(closing(mqtt.Bridge(config.mqtt, self)))
                listeners = [*listeners, self._bridge.hear]
            self._outboxes = [parts.enter_context(closing(Outbox(listener))) for listener in listeners]
            # The door's events are logged from another thread, so that a slow disk cannot delay a relock.
            self._journal = parts.enter_context(closing(Outbox(lambda event: self.controller.log(event))))
            self._reloads = parts.enter_context(closing(Outbox(self._reload_unasked)))
            self.loop = DoorLoop(config, lock, self._report)
            self.loop.door.lock_down(locked_down(self.registry))
            self.controller = AccessController(self.registry, self.camera.label, self.loop.decide, self.publish)
            self.reader = SimulatedReader(self.controller.present)
            self.vision = Supervisor(self.controller, self._vision_setup, self.camera.live, self._finish)
            wiring = Wiring(config, self.loop, self.controller.present, self._report, self._finish)
            self._links = parts.enter_context(closing(wiring)).links
            self._console = parts.enter_context(closing(ConsoleHost(self.controller)))
            self._parts = parts.pop_all()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *failure: object) -> None:
        self._parts.close()

    def run(self) -> None:
        """Until `stop`, or the end of a recording."""
        with closing(ControlServer(self.registry.site, self)):
            self.controller.record("started", {"bundle": self.registry.bundle.design.name})
            self._console.follow()
            if self._bridge:
                self._bridge.start()
            self.vision.start()
            with closing(self.vision), closing(retention.Housekeeper(self.controller)):
                self.loop.run()
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self.loop.stop()

    def reload_soon(self) -> None:
        """Safe from a signal handler, which runs on the door loop's thread."""
        self._reloads.post(Event("reload", {}))

    def reload(self) -> list[str]:
        """Gives the changed keys that need a restart."""
        with self.controller.lock:
            registry, old = self.registry, self.registry.config
            try:
                registry.config, self._restart_for = reloaded(old, registry.site.config())
            except ApplianceError as error:
                reason = f"{error}; the config from before stays in force"
                self.controller.record("config", {"state": "refused", "reason": reason})
                raise ApplianceError(reason) from error
            recognition = registry.config.recognition
            registry.gallery.risk, registry.gallery.claim_risk = recognition.risk, recognition.claim_risk
            if set(changed_keys(old.recognition, recognition)) - {"risk", "claim_risk"}:
                self.vision.restart()
            self.loop.configure(registry.config)
            self._console.follow()
            self.controller.record("config", {"state": "reloaded", "restart_for": self._restart_for})
            return self._restart_for

    def unlock(self, by: str) -> None:
        """Like a grant, it reaches the door only after it has reached the log."""
        with self.controller.lock:
            if locked_down(self.registry) or self.loop.state.lockdown:
                self.controller.record("unlock", {"state": "refused", "reason": Reason.LOCKDOWN.value, "by": by})
                raise ApplianceError("the door is in lockdown; `appliance lockdown off` ends that")
            self.registry.store.log.add("unlock", {"by": by})
            self.publish(Event("unlock", {"by": by}))
            self.loop.unlock()

    def status(self) -> Status:
        """Waits on nothing."""
        state, config = self.loop.state, self.registry.config
        local = local_time(config.time)
        free = config.is_open(config.door.free_access, local)
        inputs: dict[Any, bool] = {name: name in state.active for name, line in config.inputs if line}
        links: dict[str, Any] = {**self._links, "mqtt": self._bridge, "console": self._console.setup and self._console}
        return Status(
            door="lockdown" if state.lockdown else "free access" if free else "normal",
            lock="released" if state.released else "locked",
            cause=state.cause,
            simulated=self._simulated,
            contact=None if "contact" not in inputs else "open" if inputs["contact"] else "closed",
            inputs=inputs,
            alarms=sorted(state.alarms),
            vision=self.vision.fault or "ready",
            sensors={spectrum: fault or "ready" for spectrum, fault in self.vision.sensors.items()},
            links={name: link.fault or "ready" for name, link in links.items() if link},
            clock_trusted=local is not None,
            local_time=local,
            restart_for=self._restart_for,
        )

    def publish(self, event: Event) -> None:
        for outbox in self._outboxes:
            outbox.post(event)

    def perform(self, request: Request[Reply]) -> Reply:
        if isinstance(request, Order):
            return request.run(self)
        if isinstance(request, Lockdown) and request.on:
            self.loop.lock_down(True)  # At once, and even if the database then fails to keep it.
        with self.controller.lock:
            bundle = self.registry.store.bundle
            reply = request.run(self.registry)
            if self.registry.store.bundle != bundle:
                self.vision.restart()
                self.controller.change_gallery()
            if isinstance(request, Lockdown):
                self.loop.lock_down(request.on)
                self.publish(Event("lockdown", request.fields))
            if isinstance(request, SetPassword):
                self._console.follow()
            return reply

    def _report(self, event: Event) -> None:
        self.publish(event)
        self._journal.post(event)

    def _reload_unasked(self, _: Event) -> None:
        with suppress(ApplianceError):  # It has been published and logged.
            self.reload()

    def _vision_setup(self) -> Setup:
        with self.controller.lock:
            keyless = self.registry.config.model_copy(update={"osdp": OsdpConfig(), "mqtt": None})
            return Setup(self.registry.bundle.path, self.camera, keyless)

    def _finish(self, failure: Exception | None) -> None:
        self._failure = failure
        self.stop()
