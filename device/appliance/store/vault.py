"""The site's key, and what is derived from it."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from appliance.domain.errors import Cure, StoreFailed

KEY_BYTES = 32
NONCE_BYTES = 12
_as_json = json.JSONEncoder(default=repr, check_circular=False).encode


class Vault:
    """Holds the site's key, and encrypts, hashes and signs with it."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    @classmethod
    def load(cls, path: Path) -> "Vault":
        try:
            key = path.read_bytes()
        except OSError as error:
            raise StoreFailed(
                f"{path}: {error.strerror}; nobody can be read without the site's key", Cure.RESTORE
            ) from error
        if len(key) != KEY_BYTES:
            raise StoreFailed(f"{path}: damaged; expected {KEY_BYTES} bytes, found {len(key)}", Cure.RESTORE)
        return cls(key)

    def digest(self, purpose: str, content: bytes) -> bytes:
        """A keyed hash: to look a name or a card up without storing it, to chain the log, to derive a key."""
        return hashlib.blake2b(content, key=self._key, person=purpose.encode(), digest_size=32).digest()

    @property
    def key_check(self) -> str:
        """Stored in the database, to tell whether it was made with this key."""
        return self.digest("check", b"").hex()

    def link(self, previous: bytes, row: Sequence[object]) -> bytes:
        """The next link of the log's chain."""
        return self.digest("log", previous + _as_json(row).encode())

    def sign(self, name: str, value: str) -> str:
        """A setting's value, followed by a proof that the key's holder wrote it."""
        return f"{value} {self.digest('setting', f'{name} {value}'.encode()).hex()}"

    def verified(self, name: str, signed: object) -> str | None:
        """The value of a signed setting. None if it is missing or altered."""
        value = str(signed).rpartition(" ")[0]
        return value if signed == self.sign(name, value) else None

    def seal(self, salt: bytes, label: str, content: bytes) -> bytes:
        """Encrypt under one person's own key, which is gone for good once their salt is."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + AESGCM(self.digest("person", salt)).encrypt(nonce, content, label.encode())

    def unseal(self, salt: bytes, label: str, sealed: bytes) -> bytes:
        try:
            cipher = AESGCM(self.digest("person", salt))
            return cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], label.encode())
        except (InvalidTag, ValueError, TypeError) as error:
            raise StoreFailed(f"the database is damaged: a stored {label} cannot be decrypted", Cure.RESTORE) from error
