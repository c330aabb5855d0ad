"""What is wired to the appliance. A change here takes a restart."""

import re
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from appliance.config.section import Section

STARTER = """\
[lock]
# kind = "simulated"
# For a relay: kind = "gpio", its pin, and active = "high" or "low", the level that releases the lock.

[inputs]
# exit, contact, tamper and fire. For example: exit = { pin = 27, active = "low" }

[outputs]
# led and buzzer. For example: led = { pin = 25, active = "high" }
"""
PUBLIC_KEY = bytes(range(0x30, 0x40))  # OSDP's install key, which everyone knows.

Level: TypeAlias = Literal["high", "low"]
PinNumber: TypeAlias = Annotated[int, Field(ge=0, le=1023)]


class Line(Section):
    """One GPIO pin, and the level at which it is active."""

    pin: PinNumber
    active: Level = Field(default="", validate_default=True)  # So that leaving it out lists the levels.


class LockConfig(Section):
    """The table [lock]: a simulated lock, or the pin of a relay."""

    kind: Literal["simulated", "gpio"] = "simulated"
    pin: PinNumber | None = None
    active: Level | None = None

    @property
    def line(self) -> Line | None:
        if self.kind == "gpio" and self.pin is not None and self.active:
            return Line(pin=self.pin, active=self.active)
        return None


class GpioConfig(Section):
    """The table [gpio]: which chip the pins are on."""

    chip: str | None = None  # A device path. By default the Raspberry Pi's header, found by its label.


class InputsConfig(Section):
    """The table [inputs]: the switches that are wired."""

    exit: Line | None = None
    contact: Line | None = None
    tamper: Line | None = None
    fire: Line | None = None


class OutputsConfig(Section):
    """The table [outputs]: the LED and the buzzer, where they are wired."""

    led: Line | None = None
    buzzer: Line | None = None


class WiegandConfig(Section):
    """The table [wiegand]: a reader's two data pins."""

    d0: PinNumber
    d1: PinNumber
    reverse_bytes: bool = False  # The reader sends a card's last byte first.


class LinkConfig(Section):
    """The serial port and the key of one OSDP link."""

    port: str
    key: str = Field(repr=False)
    address: int = Field(default=0, ge=0, le=126)
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600

    @field_validator("key")
    @classmethod
    def _secret_key(cls, typed: str) -> str:
        key = re.sub(r"^0x|[-:\s]", "", typed.lower())
        if not re.fullmatch("[0-9a-f]{32}", key) or bytes.fromhex(key) == PUBLIC_KEY:
            raise ValueError("expected 32 hexadecimal digits other than the install key; try `openssl rand -hex 16`")
        return key


class ReaderConfig(LinkConfig):
    """The table [osdp.reader]: the link to a reader, and its byte order."""

    reverse_bytes: bool = False


class PanelConfig(LinkConfig):
    """The table [osdp.panel]: the link to a panel, and its card format."""

    bits: Literal[26, 34, 35, 37] = 26


class OsdpConfig(Section):
    """The table [osdp]: the links to a reader and to a panel."""

    reader: ReaderConfig | None = None
    panel: PanelConfig | None = None


class WiringSections(Section):
    """The part of the config that says what is wired where."""

    lock: LockConfig = Field(default_factory=LockConfig)
    gpio: GpioConfig = Field(default_factory=GpioConfig)
    inputs: InputsConfig = Field(default_factory=InputsConfig)
    outputs: OutputsConfig = Field(default_factory=OutputsConfig)
    wiegand: WiegandConfig | None = None
    osdp: OsdpConfig = Field(default_factory=OsdpConfig)

    def pins(self) -> dict[str, int]:
        """By the key that names each."""
        lines = {"lock": self.lock.line}
        lines |= {f"{table}.{name}": line for table in ("inputs", "outputs") for name, line in getattr(self, table)}
        pins = {f"{key}.pin": line.pin for key, line in lines.items() if line}
        return pins | ({"wiegand.d0": self.wiegand.d0, "wiegand.d1": self.wiegand.d1} if self.wiegand else {})

    @model_validator(mode="after")
    def _sound_wiring(self) -> Self:
        lock, osdp = self.lock, self.osdp
        if lock.kind == "gpio" and lock.pin is None:
            raise ValueError("lock.pin: a relay needs its GPIO number, such as 17")
        if lock.kind == "gpio" and lock.active is None:
            raise ValueError("lock.active: state the level that releases the lock, 'high' or 'low'")
        if lock.pin is not None and "kind" not in lock.model_fields_set:
            raise ValueError("lock.kind: a pin is given, so say 'gpio' or 'simulated'")
        if osdp.reader and osdp.panel and osdp.reader.port == osdp.panel.port:
            raise ValueError("osdp.panel.port: the reader has this port; each needs its own")
        users: dict[int, str] = {}
        for key, pin in self.pins().items():
            if users.setdefault(pin, key) != key:
                raise ValueError(f"{key}: GPIO {pin} is also {users[pin]}; each needs its own")
        return self
