"""OSDP over RS-485, towards a reader and towards an access panel. Both speak only inside the secure channel."""

import queue
import termios
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

import osdp
import serial
from osdp import Capability, commands, events

from appliance.access.door import DoorState
from appliance.config.wiring import LinkConfig, PanelConfig, ReaderConfig
from appliance.domain.credential import Credential
from appliance.hardware.wiegand import KEYS, SERIAL_NUMBER_BITS, Garbled, Keypad, card_bits, card_of, read_card
from appliance.hardware.worker import Worker

STEP_SECONDS = 0.05
FRESH_SECONDS = 1.0  # A read that is older than this, or may be, opens nothing.
RETRY_SECONDS = 1.0
# The library waits minutes before it tries a lost reader again, so a link that stays down is built anew.
DOWN_SECONDS = 3.0
KEY_CODES = {ord(key): key for key in KEYS} | {0x7F: "*", 0x0D: "#"}
RAW_CARD_BITS = range(32, 129)
DOWN = "no secure channel: check the wiring, the address, the baud rate and the key"


class _Port(osdp.Channel):
    """Notes silences, and keeps a port's errors out of the library's C code."""

    def __init__(self, port: serial.Serial) -> None:
        self._port = port
        self.error: Exception | None = None
        self.heard_at = self.resumed_at = -inf

    def read(self, max_bytes: int) -> bytes:
        heard: bytes = self._guarded(self._port.read, max_bytes) or b""
        if heard:
            now = time.monotonic()
            if now - self.heard_at > FRESH_SECONDS:
                self.resumed_at = now
            self.heard_at = now
        return heard

    def write(self, buf: bytes) -> int:
        return self._guarded(self._port.write, buf) or 0

    def flush(self) -> None:
        self._guarded(self._port.reset_input_buffer)

    def _guarded(self, call: Callable[..., Any], *arguments: object) -> Any:
        try:
            return call(*arguments)
        except (OSError, termios.error) as error:
            self.error = error
            return None


class _Link(Worker):
    """Keeps one link up. `fault` is None while it can carry a read."""

    def __init__(self, config: LinkConfig, note: Callable[[str | None], None]) -> None:
        self.fault: str | None = "starting"
        self._config, self._note = config, note
        super().__init__()

    def _run(self) -> None:
        config = self._config
        while not self._stopping.is_set():
            try:
                with serial.Serial(config.port, config.baud, timeout=0, write_timeout=1, exclusive=True) as port:
                    key, flags = bytes.fromhex(config.key), [osdp.LibFlag.EnforceSecure]
                    channel = _Port(port)
                    self._serve(osdp.PDInfo(config.address, channel, key, flags=flags, baud_rate=config.baud), channel)
            except Exception as error:  # Whatever befalls a link, the door goes on and the link is tried again.
                self._set(f"{config.port}: {error}")
                self._stopping.wait(RETRY_SECONDS)

    @abstractmethod
    def _serve(self, info: osdp.PDInfo, port: _Port) -> None: ...

    def _going(self, port: _Port) -> bool:
        if port.error:
            raise port.error
        return not self._stopping.is_set()

    def _set(self, fault: str | None) -> None:
        if fault != self.fault:
            self.fault = fault
            self._note(fault)


@contextmanager
def _started(device: osdp.ControlPanel | osdp.PeripheralDevice) -> Iterator[None]:
    device.start()
    try:
        yield
    finally:
        device.teardown()


class OsdpReader(_Link):
    """The link to a card reader or keypad that speaks OSDP."""

    def __init__(
        self, config: ReaderConfig, deliver: Callable[[Credential | Garbled], None], note: Callable[[str | None], None]
    ) -> None:
        self._deliver, self._door, self._reverse_bytes = deliver, DoorState(), config.reverse_bytes
        super().__init__(config, note)

    def show(self, state: DoorState) -> None:
        self._door = state

    def _serve(self, info: osdp.PDInfo, port: _Port) -> None:
        bus, keypad = osdp.ControlPanel([info], osdp.LogLevel.Emergency), Keypad()
        shown: tuple[bool, bool] | None = None
        up_at = doubted_at = time.monotonic()
        with _started(bus):
            while self._going(port):
                event, now = bus.get_event(info.address, STEP_SECONDS), time.monotonic()
                secure = bus.is_online(info.address) and bus.is_sc_active(info.address)
                if not secure or now - port.heard_at > FRESH_SECONDS:
                    doubted_at, shown = now, None
                    if now - up_at > DOWN_SECONDS:
                        self._set(DOWN)
                        return
                    continue
                if now - up_at > FRESH_SECONDS:  # This thread was held up, so what waits for it is old.
                    doubted_at = now
                up_at = now
                # A reader hands over what it kept during an outage as soon as it is heard again.
                if now - max(doubted_at, port.resumed_at) < FRESH_SECONDS:
                    if event:
                        doubted_at = now
                        self._set("a read was dropped, since it may date from an outage")
                    continue
                self._set(None)
                for read in filter(None, _reads(event, keypad, now, self._reverse_bytes)):
                    self._deliver(read)
                if shown != (wanted := (self._door.released, self._door.buzzing)):
                    shown = wanted
                    for command in _signals(*wanted):
                        bus.submit_command(info.address, command)


def _reads(
    event: osdp.Event | None, keypad: Keypad, now: float, reverse_bytes: bool
) -> list[Credential | Garbled | None]:
    if isinstance(event, events.KeyPress):
        return [keypad.press(KEY_CODES[code], now) for code in event.data if code in KEY_CODES]
    if not isinstance(event, events.CardRead):
        return []
    bits = "".join(f"{byte:08b}" for byte in event.data)[: event.bits]
    if len(bits) in RAW_CARD_BITS and len(bits) not in SERIAL_NUMBER_BITS:
        return [card_of(bits, reverse_bytes)]
    return [read_card(bits, reverse_bytes) or Garbled(len(bits))]


def _signals(released: bool, buzzing: bool) -> list[osdp.Command]:
    colour = osdp.LEDColor.Green if released else osdp.LEDColor.Red
    tone = osdp.BuzzerControlCode.DefaultTone if buzzing else osdp.BuzzerControlCode.Off
    return [
        commands.LED(permanent=commands.PermanentLEDParams(on_color=colour, on_count=1)),
        commands.Buzzer(control_code=tone, on_count=3, off_count=3),
    ]


class OsdpPanel(_Link):
    """The link to an access panel. To the panel, the appliance is a card reader."""

    def __init__(self, config: PanelConfig, unsent: Callable[[str], None], note: Callable[[str | None], None]) -> None:
        self._bits, self._unsent = config.bits, unsent
        self._reads: queue.SimpleQueue[tuple[float, str]] = queue.SimpleQueue()
        super().__init__(config, note)

    def send(self, card: str | None) -> None:
        """Returns at once."""
        if card is None:
            self._unsent("this person has no card number")
        elif not (bits := card_bits(int(card), self._bits)):
            self._unsent(f"this person's card number does not fit in {self._bits} bits")
        elif self.fault:
            self._unsent("the link is down")
        else:
            self._reads.put((time.monotonic() + FRESH_SECONDS, bits))

    def _serve(self, info: osdp.PDInfo, port: _Port) -> None:
        offered = [Capability.CardDataFormat, Capability.LEDControl, Capability.AudibleControl]
        capabilities = osdp.PDCapabilities([(capability, 1, 1) for capability in offered])
        device = osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Emergency, _answer)
        expires, grace = inf, time.monotonic() + DOWN_SECONDS
        with _started(device):
            while self._going(port):
                due, bits = self._next_read()
                now = time.monotonic()
                up = device.is_online() and device.is_sc_active() and now - port.heard_at < FRESH_SECONDS
                if up or now > grace:
                    self._set(None if up else DOWN)
                # The library would keep a read for as long as the panel stays away.
                if now > expires or (not up and expires < inf):
                    expires = inf
                    if device.flush_events():
                        self._unsent("the panel did not collect it in time")
                if bits and up and now < due and device.submit_event(_card_read(bits)):
                    expires = due
                elif bits:
                    self._unsent("the link is down")
                while device.get_command(-1):  # It also queues every command, without limit.
                    pass

    def _next_read(self) -> tuple[float, str]:
        try:
            return self._reads.get(timeout=STEP_SECONDS)
        except queue.Empty:
            return -inf, ""


def _card_read(bits: str) -> events.CardRead:
    size = (len(bits) + 7) // 8
    return events.CardRead(data=int(bits.ljust(8 * size, "0"), 2).to_bytes(size), bits=len(bits))


def _answer(command: osdp.Command) -> osdp.Command | None:
    """A new key or address is refused, since the config would not hold it after a restart."""
    if isinstance(command, commands.Status) and command.type == osdp.StatusReportType.Local:
        return commands.Status(type=command.type, report=bytes(2))
    if isinstance(command, commands.LED | commands.Buzzer):
        return None
    raise osdp.NakError(osdp.NakCode.Record)
