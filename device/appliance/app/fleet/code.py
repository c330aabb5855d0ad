"""The code that `fleet invite` prints and `fleet join` reads."""

import base64
import hashlib
import re
import zlib
from collections.abc import Sequence
from typing import Self

from pydantic import Field

from appliance.app.fleet.address import Broker, Login
from appliance.app.fleet.roster import Roster
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError

PREFIX = "door1"  # The digit is the format.
LONGEST_CODE = 20_000
MOST_BYTES = 2**16


class Code(Checked):
    """All that a site needs to find its head, to be sure of it, and to prove that it was invited."""

    fleet: str
    door: str
    secret: bytes = Field(repr=False)
    broker: Broker

    @property
    def text(self) -> str:
        packed = zlib.compress(self.model_dump_json(exclude_defaults=True).encode(), 9)
        return f"{PREFIX}-{base64.b32encode(packed + _check(packed)).decode().rstrip('=').lower()}"

    @classmethod
    def parse(cls, typed: str) -> Self:
        """Letter case, line breaks and quotation marks do not count, since mail and chat change them."""
        parts = re.fullmatch(r"door([0-9]+)-(.*)", re.sub(r"[\s\"'`\ufeff]", "", typed).lower())
        if parts is None:
            raise ApplianceError(f"expected the code that the head printed, which starts with {PREFIX}-")
        if f"door{parts[1]}" != PREFIX:
            raise ApplianceError("the code is mistyped, or from a head of another release; upgrade both to the same")
        try:
            content = base64.b32decode(parts[2] + "=" * (-len(parts[2]) % 8), casefold=True)
            if content[-4:] == _check(content[:-4]):
                return cls.model_validate_json(zlib.decompressobj().decompress(content[:-4], MOST_BYTES))
        except (ValueError, zlib.error):
            pass
        raise ApplianceError("the code is mistyped or cut short; copy all of it again")

    @property
    def login(self) -> Login:
        return Login(user=f"invited-{self.door}", password=self._derived(b"login").hex())

    @property
    def key(self) -> bytes:
        return self._derived(b"key")

    def _derived(self, purpose: bytes) -> bytes:
        return hashlib.blake2b(key=self.secret, person=purpose, digest_size=32).digest()


def code_of(roster: Roster, door: str, servers: Sequence[str] = ()) -> Code:
    secret = roster.invitation_secret(door)
    return Code(fleet=roster.fleet, door=door, secret=secret, broker=roster.broker.moved_to(servers))


def _check(packed: bytes) -> bytes:
    return zlib.crc32(packed).to_bytes(4)
