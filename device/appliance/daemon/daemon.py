"""The daemon: puts the door's parts together, and takes them apart in order."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from appliance.access.decision import Decision
from appliance.app.backup.automatic import backup_status
from appliance.app.control import right_to_write
from appliance.app.door_orders import Lockdown
from appliance.app.faults.rebuilding import rebuild_if_damaged
from appliance.app.request import Command, DoorOrder, Reply
from appliance.app.running_door import Picture, Status
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.capture.choice import CameraChoice
from appliance.config.file import Config
from appliance.config.last_good import GoodConfig, last_good_config
from appliance.config.wiring import OsdpConfig
from appliance.daemon.backup_timer import BackupTimer
from appliance.daemon.console_host import ConsoleHost
from appliance.daemon.controller import AccessController, AttemptTag, HeldUp, require_in_time
from appliance.daemon.door_loop import DoorLoop
from appliance.daemon.fleet_host import FleetHost
from appliance.daemon.housekeeper import Housekeeper
from appliance.daemon.no_vision import NoVision
from appliance.daemon.outbox import Listener, Outbox
from appliance.daemon.picture_keeper import PictureKeeper
from appliance.daemon.relay import claim_relay
from appliance.daemon.reload import changed_keys, reloaded
from appliance.daemon.server import ControlServer
from appliance.daemon.site_watch import SiteWatch
from appliance.daemon.supervisor import Supervisor
from appliance.daemon.vision_messages import Setup
from appliance.daemon.wiring import Wiring
from appliance.domain.actor import DOOR, Actor
from appliance.domain.camera_names import NO_CAMERA
from appliance.domain.credential import Credential, UnknownCard
from appliance.domain.errors import ApplianceError, Conflict, Cure, StoreFailed
from appliance.domain.event import Event, EventKind, EventReason
from appliance.domain.operator import Accounts
from appliance.domain.reasons import Reason
from appliance.hardware.lock import Lock
from appliance.hardware.simulated import SimulatedLock

if TYPE_CHECKING:
    from appliance.integrations.mqtt import Bridge
    from appliance.integrations.webhooks import Webhook

SIMULATED_READER = "simulated reader"


class Daemon:
    """The running door. It is the `Host` of the requests that reach its socket, and the `RunningDoor` of orders.

    Use as `with Daemon(...) as daemon: daemon.run()`.
    """

    def __init__(self, site: Site, camera: str | None, listeners: Sequence[Listener], lock: Lock | None = None) -> None:
        self.site = site
        self._good_config: GoodConfig | None = None
        self._config_fault: str | None = None
        config = self._starting_config()
        self.camera = CameraChoice.of(config, camera)
        self._failure: Exception | None = None
        self._restart_for: list[str] = []
        self._reloading = threading.Lock()
        with ExitStack() as parts:
            if parts.enter_context(right_to_write(site)):
                raise Conflict(f"{site.home}: a daemon is already running on this site")
            # First, since a daemon that was killed may have left the relay released.
            if lock is None and (relay := claim_relay(site, config)):
                lock = parts.enter_context(closing(relay))
            lock = lock or SimulatedLock()
            self._simulated = isinstance(lock, SimulatedLock)
            rebuilt = rebuild_if_damaged(site)
            # Only its `site` and `config` are used without the writer's lock. A reload replaces the config whole.
            self._state = state = parts.enter_context(closing(SiteState(site, upgrade=True)))
            state.config = config
            self._writer = writer = SiteWriter(state, self._publish)
            self._bridge: Bridge | None = None
            if config.mqtt:
                from appliance.integrations import mqtt

                self._bridge = parts.enter_context(closing(mqtt.Bridge(config.mqtt, site.home, self, writer.record)))
                listeners = [*listeners, partial(self._if_own, self._bridge.hear)]
            self._webhooks: dict[str, Webhook] = {}
            for name, settings in config.webhooks.items():
                from appliance.integrations import webhooks

                webhook = parts.enter_context(closing(webhooks.Webhook(name, settings, site, writer.record)))
                self._webhooks[f"webhook {name}"], listeners = webhook, [*listeners, webhook.hear]
            self._outboxes = [parts.enter_context(closing(Outbox(listener))) for listener in listeners]
            parts.callback(writer.catch_up, closing=True)
            # The door's events are logged from another thread, so that a slow disk cannot delay a relock.
            self._journal = parts.enter_context(closing(Outbox(writer.log)))
            self._reloads = parts.enter_context(closing(Outbox(self._reload_on_signal)))
            self._reload_signal = Event(kind=EventKind.CONFIG)
            self.loop = DoorLoop(config, lock, self._report, lambda: state.store.log.latest_time)
            self.loop.door.lock_down(state.lockdown.on)
            self._pictures = parts.enter_context(closing(PictureKeeper(writer)))
            self._controller = AccessController(writer, self.camera.label, self._decided)
            self.watch = SiteWatch(writer, self._controller, rebuilt)
            self.loop.unused_grants.append(self._controller.note_unused_grant)
            self.vision = (
                NoVision(self._controller)
                if self.camera.source == NO_CAMERA
                else Supervisor(
                    self._controller, writer.record, self._vision_setup, self.camera.live, self._finish, self._pictures
                )
            )
            wiring = Wiring(config, self.loop, self._controller.read, self._report, self._finish)
            self._links = parts.enter_context(closing(wiring)).links
            self._console = parts.enter_context(closing(ConsoleHost(writer)))
            self._fleet = FleetHost(writer, self, self._relay, self.watch.note)
            self._parts = parts.pop_all()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *failure: object) -> None:
        self._parts.close()

    def run(self) -> None:
        """Until `stop`, or the end of a recording."""
        with closing(ControlServer(self._state.site, self)), closing(self._fleet):
            self.announce_start()
            self._fleet.follow()
            self._console.follow()
            if self._bridge:
                self._bridge.start()
            for webhook in self._webhooks.values():
                webhook.start()
            self.vision.start()
            with (
                closing(Housekeeper(self._writer)),
                closing(BackupTimer(self._writer)),
                closing(self.vision),
                self.watch.running(),
            ):
                self.loop.run()
        if self._failure:
            raise self._failure

    def announce_start(self) -> None:
        """Log the start, with what was found amiss."""
        with self._writer.locked() as state:
            bundle = None if self._controller.bundle_fault else state.bundle.design.name
            self.record(Event(kind=EventKind.STARTED, facts={"bundle": bundle}))
            if state.lockdown.on and not state.lockdown.in_database:
                self.record(Event(kind=EventKind.LOCKDOWN, state="on"))
        if self._good_config:
            self._good_config.keep(self.site)
        self.watch.note("bad config", self._config_fault)
        self._controller.report_retired_faces()

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self.loop.stop()

    def reload_soon(self) -> None:
        """Safe from a signal handler, which runs on the door loop's thread."""
        self._reloads.post(self._reload_signal)

    # As the host of requests.

    def run_command(self, command: Command[Reply], actor: Actor) -> Reply:
        try:
            reply = self._writer.run(command, actor.name, self)
        except StoreFailed:
            if isinstance(command, Lockdown) and command.on:  # It is in force all the same.
                self.record(Event(kind=EventKind.LOCKDOWN, state="on", actor=actor.name))
            raise
        self._console.follow_accounts()
        self._fleet.follow()
        return reply

    def run_order(self, order: DoorOrder[Reply], actor: Actor) -> Reply:
        return order.run(self, actor)

    def reading(self) -> SiteState:
        raise ApplianceError("a query runs in the process that asks, and not in the daemon")

    def log_disclosure(self, event: Event, actor: Actor) -> None:
        self.record(event.model_copy(update={"actor": actor.name}))

    def idle_site(self) -> Site:
        raise Conflict("this cannot be done while the daemon runs", Cure.STOP_DAEMON)

    # As the running door.

    @property
    def fleet(self) -> object:
        self._fleet.follow()  # An order may come while the daemon is still starting.
        return self._fleet.service

    def status(self) -> Status:
        """Waits on nothing."""
        state, config = self.loop.state, self._state.config
        local, faults = self._state.local_time, self.watch.faults
        free = config.is_open(config.door.free_access, local)
        inputs: dict[Any, bool] = {name: name in state.active for name, line in config.inputs if line}
        links: dict[str, Any] = {**self._links, "mqtt": self._bridge, "console": self._console.setup and self._console}
        links |= self._webhooks
        links |= {self._fleet.link: self._fleet} if self._fleet.link else {}
        usual: Any = "fault" if "database or key" in faults else "free access" if free else "normal"
        return Status(
            door="lockdown" if state.lockdown else usual,
            lock="released" if state.released else "locked",
            cause=state.cause,
            simulated=self._simulated,
            contact=None if "contact" not in inputs else "open" if inputs["contact"] else "closed",
            inputs=inputs,
            alarms=[*sorted(state.alarms), *sorted(faults)],
            faults=faults,
            vision=NO_CAMERA if self.camera.source == NO_CAMERA else self.vision.fault or "ready",
            sensors={spectrum: fault or "ready" for spectrum, fault in self.vision.sensors.items()},
            links={name: link.fault or "ready" for name, link in links.items() if link},
            clock_trusted=local is not None,
            local_time=local,
            restart_for=self._restart_for,
            backup=backup_status(self._state.site, config.backup),
        )

    def picture(self) -> Picture:
        return self.vision.picture()

    def present(self, credential: Credential, actor: str, deadline: float) -> None:
        self._controller.present(credential, SIMULATED_READER, actor, deadline)

    def take_last_card(self) -> str | None:
        return self._controller.take_last_card()

    def unknown_cards(self) -> list[UnknownCard]:
        with self._writer.locked():
            return self._controller.unknown_cards.recent()

    def unlock(self, actor: str, deadline: float) -> None:
        """Like a grant, it reaches the door only after it has reached the log."""
        with self._writer.locked() as state:
            require_in_time(deadline)
            if state.lockdown.on:
                self.record(Event(kind=EventKind.UNLOCK, state="refused", reason=Reason.LOCKDOWN, actor=actor))
                raise Conflict("the door is in lockdown", Cure.END_LOCKDOWN)
            with self._writer.transaction(actor) as transaction:
                require_in_time(deadline)
                transaction.log(Event(kind=EventKind.UNLOCK))
            try:
                require_in_time(deadline)
            except HeldUp:
                self.record(Event(kind=EventKind.UNLOCK, state="refused", reason=Reason.TOO_LATE, actor=actor))
                raise
            self.loop.unlock()

    def accounts(self) -> Accounts:
        return self._console.accounts

    def lock_down(self) -> None:
        self.loop.lock_down(True)

    def reload(self, actor: str) -> list[str]:
        """Gives the changed keys that need a restart."""
        with self._reloading:
            old = self._state.config
            try:
                good = GoodConfig.read(self.site)
            except ApplianceError as error:
                message, reason = f"{error}; the config from before stays in force", EventReason.BAD_CONFIG
                self.record(Event(kind=EventKind.CONFIG, state="refused", reason=reason, message=message, actor=actor))
                raise error.reworded(message) from error
            config, self._restart_for = reloaded(old, good.config)
            with self._writer.locked() as state:
                state.config = config
                self._controller.follow_risks()
                if set(changed_keys(old.recognition, config.recognition)) - {"risk", "claim_risk"}:
                    self.vision.restart()
                self.loop.configure(config)
            good.keep(self.site)
            self.watch.note("bad config", None)
            self._console.follow()
            facts = {"restart_for": self._restart_for}
            self.record(Event(kind=EventKind.CONFIG, state="reloaded", facts=facts, actor=actor))
            return self._restart_for

    def record(self, event: Event) -> None:
        self._writer.record(event)

    def _starting_config(self) -> Config:
        """The site's own, or else the last that the door ran on."""
        self.site.require()
        try:
            self._good_config = GoodConfig.read(self.site)
        except ApplianceError as error:
            if (last := last_good_config(self.site)) is None:
                raise
            self._config_fault = f"{error}; the last good config is in force"
            return last
        return self._good_config.config

    def _publish(self, event: Event) -> None:
        """A command's events come here while the site is still locked, so no decision falls between the two."""
        if event.kind == EventKind.LOCKDOWN:
            self.loop.lock_down(event.state == "on")
        elif event.kind == EventKind.BUNDLE:
            self.vision.restart()
            self._controller.change_gallery()
        elif event.reason == EventReason.STORE_FAILED:
            self.watch.inspect_soon()
        self._relay(event)

    def _relay(self, event: Event) -> None:
        """At a head, the other doors' events come straight here."""
        for outbox in self._outboxes:
            outbox.post(event)

    def _decided(self, decision: Decision, tag: AttemptTag) -> None:
        self.loop.decide(decision, tag)
        self._pictures.note(decision, tag.id)

    def _if_own(self, listener: Listener, event: Event) -> None:
        """For a listener that shows this door's state."""
        if event.door == self._writer.door:
            listener(event)

    def _report(self, event: Event) -> None:
        self._writer.publish(event)
        self._journal.post(event)

    def _reload_on_signal(self, _: Event) -> None:
        with suppress(ApplianceError):  # It has been published and logged.
            self.reload(DOOR)

    def _vision_setup(self) -> Setup:
        with self._writer.locked() as state:
            keyless = state.config.model_copy(update={"osdp": OsdpConfig(), "mqtt": None, "webhooks": {}})
            return Setup(self.site.bundle_path(state.store.bundle), self.camera, keyless)

    def _finish(self, failure: Exception | None) -> None:
        self._failure = failure
        self.stop()
