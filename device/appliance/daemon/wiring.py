"""Connects the configured switches, signals, readers and panel to the door loop and the controller."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from appliance.config.wiring import OsdpConfig, WiringSections
from appliance.daemon.door_loop import DoorLoop
from appliance.daemon.outbox import Listener
from appliance.domain.credential import Credential
from appliance.domain.event import EventKind, EventReason, fault_event, health_event
from appliance.hardware.wiegand import Garbled

if TYPE_CHECKING:
    from appliance.hardware.osdp_links import OsdpPanel, OsdpReader

Part = TypeVar("Part", bound=Any)


class Wiring:
    """The door's wired parts, apart from the relay. gpiod and libosdp are imported only for a door that uses them."""

    def __init__(
        self,
        config: WiringSections,
        loop: DoorLoop,
        present: Callable[[Credential, str, float], None],
        report: Listener,
        failed: Callable[[Exception], None],
    ) -> None:
        self.links: dict[str, OsdpReader | OsdpPanel] = {}
        self._loop, self._present, self._report = loop, present, report
        self._garbled: set[tuple[str, Garbled]] = set()
        with ExitStack() as self._parts:
            if config.pins():
                self._connect_gpio(config, failed)
            if config.osdp.reader or config.osdp.panel:
                self._connect_osdp(config.osdp)
            self._parts = self._parts.pop_all()

    def close(self) -> None:
        self._parts.close()

    def _connect_gpio(self, config: WiringSections, failed: Callable[[Exception], None]) -> None:
        from appliance.hardware.gpio import Output, Switches, WiegandReader

        chip, loop = config.gpio.chip, self._loop
        if config.outputs.led:
            led = self._own(Output(chip, "outputs.led", config.outputs.led))
            loop.signals.append(lambda state: led.set(state.released))
        if config.outputs.buzzer:
            buzzer = self._own(Output(chip, "outputs.buzzer", config.outputs.buzzer))
            loop.signals.append(lambda state: buzzer.set(state.buzzing))
        inputs: dict[Any, Any] = {name: line for name, line in config.inputs if line}
        if inputs:
            loop.door.begin_with(self._own(Switches(chip, inputs, loop.sense, failed)).at_start)
        if config.wiegand:
            self._own(WiegandReader(chip, config.wiegand, partial(self._read, "Wiegand reader"), failed))

    def _connect_osdp(self, config: OsdpConfig) -> None:
        from appliance.hardware.osdp_links import FRESH_SECONDS, OsdpPanel, OsdpReader

        def deliver(read: Credential | Garbled) -> None:
            # OSDP gives no time with a read, so it counts as the oldest that the link lets through.
            self._read("OSDP reader", read, time.monotonic() - FRESH_SECONDS)

        if config.reader:
            reader = OsdpReader(config.reader, deliver, partial(self._link, "reader"))
            self.links["reader"] = self._own(reader)
            self._loop.signals.append(reader.show)
        if config.panel:
            panel = OsdpPanel(config.panel, self._unsent, partial(self._link, "panel"))
            self.links["panel"] = self._own(panel)
            self._loop.admissions.append(panel.send)

    def _own(self, part: Part) -> Part:
        return self._parts.enter_context(closing(part))

    def _read(self, reader: str, read: Credential | Garbled, read_at: float) -> None:
        if not isinstance(read, Garbled):
            self._garbled.clear()
            self._present(read, reader, read_at)
        elif (reader, read) not in self._garbled:  # A noisy cable must not fill the log.
            self._garbled.add((reader, read))
            reason = f"the {reader} sent {read.bits} bits that are no card or key: check its format and its cable"
            self._report(fault_event(EventReason.GARBLED_READ, reason))

    def _link(self, name: str, fault: str | None) -> None:
        self._report(health_event(EventKind(name), fault))

    def _unsent(self, why: str) -> None:
        self._report(fault_event(EventReason.NOT_SENT_TO_PANEL, f"{EventReason.NOT_SENT_TO_PANEL}: {why}"))
