"""The relay, the switches, the LED, the buzzer and a Wiegand reader, on gpiod 2."""

import errno
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path

import gpiod
from gpiod.line import Bias, Direction, Edge, Value

from appliance.config.wiring import Line, WiegandConfig
from appliance.domain.credential import Credential
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.kinds import Input
from appliance.hardware.wiegand import FRAME_GAP, Decoder, Garbled
from appliance.hardware.worker import Worker

HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
DEBOUNCE = timedelta(milliseconds=20)
WIEGAND_BUFFER = 1024
STOP_SECONDS = 0.25
CURES: dict[int | None, str] = {
    errno.EBUSY: "another program, a running daemon or a device-tree overlay holds it; `gpioinfo` shows which",
    errno.EACCES: "no permission; use sudo, or add this user to the group gpio",
}


def _header_chip() -> str:
    """By label, since its number differs between kernels."""
    for path in sorted(Path("/dev").glob("gpiochip*")):
        with gpiod.Chip(str(path)) as chip:
            if chip.get_info().label in HEADER_LABELS:
                return str(path)
    raise Unavailable("gpio.chip: no Raspberry Pi header found; name the chip, such as '/dev/gpiochip0'")


def _request(
    chip: str | None, key: str, lines: Mapping[int, gpiod.LineSettings], buffer: int | None = None
) -> gpiod.LineRequest:
    settings: dict[Iterable[int | str] | int | str, gpiod.LineSettings | None] = {pin: lines[pin] for pin in lines}
    try:
        return gpiod.request_lines(chip or _header_chip(), settings, consumer="appliance", event_buffer_size=buffer)
    except (OSError, ValueError) as error:
        cause = CURES.get(getattr(error, "errno", None), error)
        raise Unavailable(f"{key}: GPIO {', '.join(map(str, lines))} on {chip or 'the header'}: {cause}") from error


class Output:
    """A pin that is driven, such as an LED's.

    Inactive from the call that claims it, and again before it is given up.
    """

    def __init__(self, chip: str | None, key: str, line: Line) -> None:
        settings = gpiod.LineSettings(Direction.OUTPUT, active_low=line.active == "low", output_value=Value.INACTIVE)
        self._pin, self._request = line.pin, _request(chip, key, {line.pin: settings})

    def set(self, active: bool) -> None:
        self._request.set_value(self._pin, Value.ACTIVE if active else Value.INACTIVE)

    def close(self) -> None:
        with self._request:
            self.set(False)


class GpioLock(Output):
    """A lock behind a relay on a GPIO pin."""

    def release(self) -> None:
        self.set(True)

    def relock(self) -> None:
        self.set(False)


class _Watch(Worker):
    """Waits for edges."""

    def __init__(self, request: gpiod.LineRequest, failed: Callable[[Exception], None]) -> None:
        self._request, self._failed = request, failed
        super().__init__()

    def close(self) -> None:
        super().close()
        self._request.release()

    def _run(self) -> None:
        try:
            while not self._stopping.is_set():
                self._step()
        except Exception as error:  # A door that cannot see its fire input must not carry on as if it could.
            self._failed(ApplianceError(f"the GPIO inputs cannot be read: {error}"))

    def _edges(self, seconds: float) -> list[gpiod.EdgeEvent]:
        return self._request.read_edge_events() if self._request.wait_edge_events(seconds) else []

    @abstractmethod
    def _step(self) -> None: ...


class Switches(_Watch):
    """Watches the door's inputs. Each lies between its pin and ground, against the pin's pull-up."""

    def __init__(
        self,
        chip: str | None,
        lines: Mapping[Input, Line],
        sense: Callable[[Input, bool], None],
        failed: Callable[[Exception], None],
    ) -> None:
        self._names, self._sense = {line.pin: name for name, line in lines.items()}, sense
        settings = {
            line.pin: gpiod.LineSettings(
                Direction.INPUT, Edge.BOTH, Bias.PULL_UP, active_low=line.active == "low", debounce_period=DEBOUNCE
            )
            for line in lines.values()
        }
        request = _request(chip, "inputs", settings)
        # The pull-ups have only now come on. The edges of their settling are nobody's doing.
        for _ in range(5):
            if request.wait_edge_events(3 * DEBOUNCE):
                request.read_edge_events()
            else:
                break
        self.at_start = frozenset(name for pin, name in self._names.items() if request.get_value(pin) == Value.ACTIVE)
        super().__init__(request, failed)

    def _step(self) -> None:
        # The kernel reports edges of the logical value, so rising means active in either polarity.
        for edge in self._edges(STOP_SECONDS):
            self._sense(self._names[edge.line_offset], edge.event_type == gpiod.EdgeEvent.Type.RISING_EDGE)


class WiegandReader(_Watch):
    """A card reader or keypad on two GPIO pins."""

    def __init__(
        self,
        chip: str | None,
        pins: WiegandConfig,
        deliver: Callable[[Credential | Garbled, float], None],
        failed: Callable[[Exception], None],
    ) -> None:
        self._bits, self._deliver, self._decoder = {pins.d0: "0", pins.d1: "1"}, deliver, Decoder(pins.reverse_bytes)
        settings = dict.fromkeys(self._bits, gpiod.LineSettings(Direction.INPUT, Edge.FALLING, Bias.PULL_UP))
        super().__init__(_request(chip, "wiegand", settings, WIEGAND_BUFFER), failed)

    def _step(self) -> None:
        decoder = self._decoder
        edges = self._edges(FRAME_GAP if decoder.bits else STOP_SECONDS)
        # A read goes with the kernel's time of its last pulse, since it may have lain in the buffer for long.
        for edge in edges:
            ended_at = decoder.pulsed_at
            if read := decoder.pulse(self._bits[edge.line_offset], edge.timestamp_ns / 1e9, edge.global_seqno):
                self._deliver(read, ended_at)
        if not edges and (read := decoder.end()):
            self._deliver(read, decoder.pulsed_at)
