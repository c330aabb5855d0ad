"""The MQTT broker, if there is one. A change here takes a restart."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from appliance.config.console import is_address, is_loopback
from appliance.config.section import Section
from appliance.config.tls import Trust

STARTER = """\
# For Home Assistant. Nothing is sent without this table.
# [mqtt]
# host = "homeassistant.local"
"""


class MqttConfig(Trust):
    """The table [mqtt]: the broker, and what may be sent to it and taken from it."""

    host: str = Field(min_length=1, max_length=253)
    port: int | None = Field(default=None, ge=1, le=65535)
    username: str | None = Field(default=None, max_length=1000)
    password: str | None = Field(default=None, max_length=10_000, repr=False)
    tls: bool = False
    id: str = Field(default="door", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    name: str = Field(default="Door", min_length=1, max_length=200)
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[A-Za-z0-9_/-]{1,200}$")
    send_names: bool = False
    remote_unlock: bool = False

    @field_validator("host")
    @classmethod
    def _bare(cls, host: str) -> str:
        # An address in the form of a URL may hold a password, and the host is logged.
        if not is_address(host) and set(host) & set(":/@ "):
            raise ValueError(
                "expected a name or an IP address alone; port, username and password are keys of their own"
            )
        return host

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true")
        if self.fingerprint and not self.tls:
            raise ValueError("fingerprint needs tls = true")
        if self.remote_unlock and not (self.tls or is_loopback(self.host)):
            raise ValueError("remote_unlock needs tls = true, or anyone on the network could open the door")
        return self


class MqttSections(Section):
    """The part of the config that concerns MQTT."""

    mqtt: MqttConfig | None = None
