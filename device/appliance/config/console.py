"""Where the web console listens, once it has a password."""

from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from appliance.config.section import Section

STARTER = """\
[console]
# It is off until `appliance console password`. Any other address needs tls = true.
# address = "127.0.0.1"
# port = 8470
"""


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback if is_address(host) else host.lower() == "localhost"


class ConsoleConfig(Section):
    """The table [console]: where the web console listens."""

    address: str = "127.0.0.1"
    port: int = Field(default=8470, ge=1, le=65535)
    tls: bool = False
    # What browsers call the door, besides its host name.
    names: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9.:_-]{1,253}$")]] = Field(default_factory=list)

    @field_validator("address")
    @classmethod
    def _numeric(cls, typed: str) -> str:
        address = "127.0.0.1" if typed.lower() == "localhost" else typed
        if not is_address(address):
            raise ValueError("expected an IP address with no port, or '0.0.0.0' for all")
        return address

    @model_validator(mode="after")
    def _private(self) -> Self:
        if not (self.tls or is_loopback(self.address)):
            raise ValueError("an address beyond this machine needs tls = true; see `appliance console certificate`")
        return self


class ConsoleSections(Section):
    """The part of the config that concerns the console."""

    console: ConsoleConfig = Field(default_factory=ConsoleConfig)
