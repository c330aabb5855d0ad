"""The bridge to an MQTT broker. It works on threads of its own, and keeps nothing for later."""

import json
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from appliance.app.door_orders import GetStatus, Unlock
from appliance.app.request import Host
from appliance.app.running_door import Status
from appliance.config.mqtt import MqttConfig
from appliance.domain.actor import Actor, Permission
from appliance.domain.camera_names import STARTING
from appliance.domain.errors import ApplianceError
from appliance.domain.event import Event, EventKind, EventReason, health_event
from appliance.integrations import home_assistant
from appliance.integrations.home_assistant import topic
from appliance.integrations.tickets import Tickets
from appliance.tls import client_context

KEEPALIVE_SECONDS = 15
LATE_SECONDS = 5  # An event that cannot be sent within this time is dropped.
RETRY_SECONDS = 2.0
TICK_SECONDS = 1.0
QUIET_SECONDS = 60.0  # Between log entries for one kind of refused command.
ACTOR = Actor(name="MQTT", permissions=frozenset({Permission.VIEW, Permission.UNLOCK}))


class Bridge:
    """Publishes the door's state and events to a broker, and takes unlock commands from it."""

    def __init__(self, config: MqttConfig, home: Path, door: Host, record: Callable[[Event], None]) -> None:
        self.fault: str | None = STARTING
        self._config, self._home, self._door, self._record = config, home, door, record
        self._lock = threading.RLock()
        self._client: Client | None = None  # Only while the broker has accepted it.
        self._connected_at = inf
        self._sent: dict[str, str] = {}
        self._tickets = Tickets()
        self._refused_at: dict[str, float] = {}
        self._stopping, self._ended = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2)  # It may be stuck looking up the broker's name.

    def hear(self, event: Event) -> None:
        with self._lock:
            if not max(self._connected_at, time.monotonic() - LATE_SECONDS) <= event.monotonic:
                return
            self._send_states(home_assistant.changed_states(event))
            if told := home_assistant.access_event(event, self._config.send_names):
                self._send(topic(self._config, "access"), json.dumps(told))

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._converse()
            except (OSError, ValueError) as error:
                self._note(getattr(error, "strerror", None) or str(error))
            self._stopping.wait(RETRY_SECONDS)

    def _converse(self) -> None:
        """Each connection has a new client and a clean session, so neither end has anything left to replay."""
        self._ended.clear()
        client = self._connect()
        client.loop_start()
        while not self._stopping.is_set() and not self._ended.wait(TICK_SECONDS):
            self._refresh()
        with self._lock:
            self._send_states(home_assistant.states(self._status()) | {"availability": "offline"})
            self._client, self._connected_at = None, inf
        client.disconnect()
        client.loop_stop()

    def _connect(self) -> Client:
        config = self._config
        client = Client(
            CallbackAPIVersion.VERSION2,
            f"appliance-{config.id}",
            protocol=MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
        )
        client.on_connect, client.on_disconnect, client.on_message = self._connected, self._lost, self._received
        client.on_subscribe, client.on_socket_open = self._subscribed, _limit_delay
        client.username_pw_set(config.username, config.password)
        client.will_set(topic(config, "availability"), "offline", retain=True)
        if config.tls:
            try:
                client.tls_set_context(client_context(config, self._home))
            except OSError as error:
                raise ValueError(f"mqtt.{error}") from error
        client.connect(config.host, config.port or (8883 if config.tls else 1883), KEEPALIVE_SECONDS, clean_start=True)
        return client

    def _connected(self, client: Client, _: object, flags: object, code: ReasonCode, properties: object) -> None:
        if code.is_failure:
            self._note(f"the broker refused: {code}")
            self._ended.set()
            return
        # Without the second option, a command sent for keeping would arrive looking like any other.
        fresh = SubscribeOptions(retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND, retainAsPublished=True)
        client.subscribe([(topic(self._config, "command"), fresh), (f"{self._config.discovery_prefix}/status", fresh)])

    def _subscribed(self, client: Client, *_: object) -> None:
        with self._lock:
            self._client, self._connected_at, self._tickets = client, time.monotonic(), Tickets()
            self._announce()
        self._note(None)

    def _lost(self, *_: object) -> None:
        if not self._ended.is_set():
            self._note("the connection was lost")
            self._ended.set()

    def _received(self, client: Client, _: object, message: MQTTMessage) -> None:
        if message.topic == topic(self._config, "command"):
            self._command(message)
        elif message.payload == b"online":
            self._announce()

    def _command(self, message: MQTTMessage) -> None:
        word, _, ticket = message.payload[:100].decode(errors="replace").strip().partition(" ")
        if word != "UNLOCK":  # The door relocks by itself.
            return
        now, refusal = time.monotonic(), self._refusal(ticket, message.retain)
        if refusal is None:
            with suppress(ApplianceError):  # In lockdown, which it has logged, or with a log that cannot be written.
                Unlock().send_to(self._door, ACTOR)
            self._refresh()
        elif now - self._refused_at.get(refusal, -inf) > QUIET_SECONDS:
            self._refused_at[refusal] = now
            self._record(Event(kind=EventKind.UNLOCK, state="refused", reason=refusal, actor=ACTOR.name))

    def _refusal(self, ticket: str, retained: bool) -> EventReason | None:
        if not self._config.remote_unlock:
            return EventReason.REMOTE_UNLOCK_OFF
        if not ticket:
            return EventReason.NO_TICKET
        with self._lock:
            # A retained command spends its ticket too, so that no copy of it can count.
            fresh = self._tickets.redeem(ticket, time.monotonic())
        if retained:
            return EventReason.RETAINED_COMMAND
        return None if fresh else EventReason.STALE_TICKET

    def _status(self) -> Status:
        return GetStatus().send_to(self._door, ACTOR)

    def _announce(self) -> None:
        config = self._config
        with self._lock:
            self._sent = {}
            device = json.dumps(home_assistant.discovery(config, self._status()))
            self._send(f"{config.discovery_prefix}/device/{config.id}/config", device, retain=True)
            self._refresh(new_ticket=True)

    def _refresh(self, new_ticket: bool = False) -> None:
        with self._lock:
            now = time.monotonic()
            self._send_states(home_assistant.states(self._status()) | {"availability": "online"})
            if self._config.remote_unlock and (new_ticket or self._tickets.due(now)):
                self._send(topic(self._config, "ticket"), json.dumps({"ticket": self._tickets.issue(now)}))

    def _send_states(self, states: dict[str, str]) -> None:
        for leaf, state in states.items():
            if self._sent.get(leaf) != state:
                self._sent[leaf] = state
                self._send(topic(self._config, leaf), state, retain=True)

    def _send(self, to: str, payload: str, retain: bool = False) -> None:
        """At most once: any higher quality of service would send it again after an outage."""
        if self._client:
            self._client.publish(to, payload, qos=0, retain=retain)

    def _note(self, cause: str | None) -> None:
        fault = cause and f"{self._config.host}: {cause}"
        if fault != self.fault and not self._stopping.is_set():
            self.fault = fault
            self._record(health_event(EventKind.MQTT, fault))


def _limit_delay(client: Client, _: object, link: Any) -> None:
    """Or the kernel would hold an event through a cut cable, and deliver it when that is mended."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, LATE_SECONDS * 1000)
