"""Encrypting and authenticating messages with a key that only the head and one door have."""

import os
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from pydantic import ValidationError

from appliance.domain.checked import Checked
from appliance.domain.errors import Unavailable, describe_invalid
from appliance.fleet import messages

Kind = TypeVar("Kind", bound=Checked)
NONCE_BYTES = 12


class Forged(Unavailable):
    """The message was not made with this key for this purpose."""


class Unreadable(Unavailable):
    """The message is genuine, and of another release."""


class Channel:
    """A sealed message is its format's version, a nonce and the ciphertext. That much stays so in every version.

    Its `purpose` is authenticated too, so that no message can be passed off as another kind, or sent back.
    """

    def __init__(self, key: bytes, version: int | None = None) -> None:
        self._cipher, self._version = ChaCha20Poly1305(key), version or messages.VERSION

    def seal(self, purpose: str, content: Checked | bytes) -> bytes:
        head, nonce = bytes([self._version]), os.urandom(NONCE_BYTES)
        plain = content if isinstance(content, bytes) else content.model_dump_json().encode()
        return head + nonce + self._cipher.encrypt(nonce, plain, head + purpose.encode())

    def unseal(self, purpose: str, sealed: bytes) -> bytes:
        head, nonce, body = sealed[:1], sealed[1 : 1 + NONCE_BYTES], sealed[1 + NONCE_BYTES :]
        try:
            plain = self._cipher.decrypt(nonce, body, head + purpose.encode())
        except (InvalidTag, ValueError) as error:
            raise Forged("a message was not from whom it claimed to be") from error
        if head[0] != self._version:
            whom = "this site" if head[0] > self._version else "that one"
            raise Unreadable(f"the other side speaks format {head[0]}, and this site {self._version}; upgrade {whom}")
        return plain

    def open(self, purpose: str, sealed: bytes, kind: type[Kind]) -> Kind:
        return parsed(kind, self.unseal(purpose, sealed))


def parsed(kind: type[Kind], content: bytes) -> Kind:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        cause = describe_invalid(error)[:200]
        raise Unreadable(f"a message cannot be read ({cause}); give both sides the same release") from error
