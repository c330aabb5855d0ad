"""Where the broker is, how it is recognised, and the subjects on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import Field

from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError

NATS_PORT = 4222


class Broker(Checked):
    """The servers to try. With neither a fingerprint nor an authority, the system's authorities vouch for them."""

    servers: tuple[str, ...] = Field(min_length=1)  # Each as HOST:PORT.
    tls: bool = True
    fingerprint: str | None = None  # The SHA-256 of the server's own certificate.
    authority: str | None = None  # A certificate, as PEM.

    def moved_to(self, servers: Sequence[str]) -> "Broker":
        return self.model_copy(update={"servers": tuple(joined(*split(each)) for each in servers) or self.servers})


class Login(Checked):
    """A user of the broker."""

    user: str
    password: str = Field(repr=False)


@dataclass(frozen=True)
class Route:
    """The subject of some questions, and the one under which their answers come."""

    questions: str
    answers: str


@dataclass(frozen=True)
class Subjects:
    """One door's subjects. It may read only those under `down`, and write only those under `up`."""

    fleet: str
    door: str

    def down(self, rest: str) -> str:
        return f"fleet.{self.fleet}.down.{self.door}.{rest}"

    def up(self, rest: str) -> str:
        return f"fleet.{self.fleet}.up.{self.door}.{rest}"

    @property
    def to_door(self) -> Route:
        return Route(self.down("ask"), self.up("answer"))

    @property
    def joining(self) -> Route:
        """For the site that has this door's code."""
        return Route(*(f"fleet.{self.fleet}.joining.{self.door}.{rest}" for rest in ("ask", "answer")))


def split(address: str, usual_port: int | None = None) -> tuple[str, int]:
    """The host and the port of HOST:PORT, or of a URL."""
    try:
        parts = urlsplit(address.strip() if "://" in address else f"//{address.strip()}")
        host, port = parts.hostname, usual_port if parts.port is None else parts.port
        plain = parts.scheme in ("", "nats", "tls") and not parts.path.strip("/")
        if host and port and plain and re.fullmatch(r"[a-z0-9._:-]{1,253}", host):
            return host, port
    except ValueError:
        pass
    shown = address.rpartition("@")[2][:80]  # What comes before may be a password.
    raise ApplianceError(f"expected an address such as 192.168.1.10:8471 or tls://nats.lan:4222, not {shown!r}")


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
