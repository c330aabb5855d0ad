"""The site's key, and what is derived from it."""

import hashlib
import hmac
import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from appliance.domain.errors import ApplianceError

KEY_BYTES = 32
NONCE_BYTES = 12
RESTORE = "`appliance restore` mends this from a backup"


class Vault:
    def __init__(self, key: bytes) -> None:
        self._key = key

    @classmethod
    def load(cls, path: Path) -> "Vault":
        try:
            key = path.read_bytes()
        except OSError as error:
            raise ApplianceError(
                f"{path}: {error.strerror}; nobody can be read without the site's key; {RESTORE}"
            ) from error
        if len(key) != KEY_BYTES:
            raise ApplianceError(f"{path}: damaged; expected {KEY_BYTES} bytes, found {len(key)}; {RESTORE}")
        return cls(key)

    def digest(self, purpose: str, content: bytes) -> bytes:
        """A keyed hash: to look a name or a card up without storing it, to chain the log, to derive a key."""
        return hashlib.blake2b(content, key=self._key, person=purpose.encode(), digest_size=32).digest()

    def seal(self, salt: bytes, label: str, content: bytes) -> bytes:
        """Encrypt under one person's own key, which is gone for good once their salt is."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + AESGCM(self.digest("person", salt)).encrypt(nonce, content, label.encode())

    def unseal(self, salt: bytes, label: str, sealed: bytes) -> bytes:
        cipher = AESGCM(self.digest("person", salt))
        try:
            return cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], label.encode())
        except (InvalidTag, ValueError) as error:
            raise ApplianceError(f"the database is damaged: a stored {label} cannot be decrypted; {RESTORE}") from error


def hash_pin(pin: str, salt: bytes | None = None) -> str:
    salt = salt or os.urandom(16)
    return f"scrypt${salt.hex()}${hashlib.scrypt(pin.encode(), salt=salt, n=2**14, r=8, p=1).hex()}"


def pin_matches(pin: str, stored: str | None) -> bool:
    """Takes as long when no PIN is stored, so that timing does not show which user numbers exist."""
    salt = bytes.fromhex(stored.split("$")[1]) if stored else None
    return hmac.compare_digest(hash_pin(pin, salt), stored or "")
