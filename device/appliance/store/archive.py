"""The backup file: a header, then numbered messages that are each encrypted under the passphrase.

The first message lists the files and their sizes. The rest are the files, in pieces.
"""

import hashlib
import os
import struct
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Annotated, BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from pydantic import Field, ValidationError

from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, describe_invalid
from appliance.store.vault import Vault

MAGIC = b"door-backup\n"
FORMAT_VERSION = 1  # It fixes the cipher and the cost of scrypt too.
HEADER = struct.Struct(f">{len(MAGIC)}sH16s")  # The magic, the version and scrypt's salt.
LENGTH = struct.Struct(">I")
PIECE_BYTES = 2**20
TAG_BYTES = 16
RANDOM_SALT_BYTES = 10
MOST_FILES = 32
MOST_BYTES = 32 * 2**30

FileName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$")]


class Contents(Checked):
    """When a backup was made, and the size of each file in it."""

    made: float = Field(ge=0, lt=1e11)
    sizes: dict[FileName, Annotated[int, Field(ge=0)]] = Field(max_length=MOST_FILES)


def packed(files: Mapping[str, Path], made: float, passphrase: str, vault: Vault) -> Iterator[bytes]:
    """The files must not change meanwhile."""
    contents = Contents(made=made, sizes={name: path.stat().st_size for name, path in files.items()})
    _require_small(contents)
    header = HEADER.pack(MAGIC, FORMAT_VERSION, _signed_salt(vault, os.urandom(RANDOM_SALT_BYTES)))
    cipher, nonces = _cipher(header, passphrase), _nonces()

    def message(content: bytes) -> bytes:
        return LENGTH.pack(len(content)) + cipher.encrypt(next(nonces), content, header)

    yield header + message(contents.model_dump_json().encode())
    for path in files.values():
        with path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield message(piece)


class Archive:
    """A backup file that is being read. Opening one proves the passphrase, and writes nothing."""

    def __init__(self, source: BinaryIO, passphrase: str) -> None:
        self._source, self._nonces = source, _nonces()
        self._header = source.read(HEADER.size)
        if not self._header.startswith(MAGIC):
            raise ApplianceError("not a backup of a site")
        self._header += self._read(HEADER.size - len(self._header))
        if (version := HEADER.unpack(self._header)[1]) != FORMAT_VERSION:
            raise ApplianceError(f"damaged, or from a later release (format {version}; this reads {FORMAT_VERSION})")
        self._cipher = _cipher(self._header, passphrase)
        try:
            self.contents = Contents.model_validate_json(self._message("wrong passphrase, or a damaged file"))
        except ValidationError as error:
            raise ApplianceError(f"its list of files is refused: {describe_invalid(error)}") from error
        _require_small(self.contents)

    def unpack(self, folder: Path) -> None:
        for name in self.contents.sizes:
            (folder / name).touch(exist_ok=False)
        for name, piece in self.pieces():
            with (folder / name).open("ab") as file:
                file.write(piece)

    def pieces(self) -> Iterator[tuple[str, bytes]]:
        """Each with the name of its file. To read them all is to check the whole."""
        for name, size in self.contents.sizes.items():
            for start in range(0, size, PIECE_BYTES):
                piece = self._message("the file is damaged")
                if len(piece) != min(PIECE_BYTES, size - start):
                    raise ApplianceError(f"{name} is not of the size listed")
                yield name, piece
        if self._source.read(1):
            raise ApplianceError("the file is damaged: something follows its end")

    def _message(self, failure: str) -> bytes:
        (length,) = LENGTH.unpack(self._read(LENGTH.size))
        if length > PIECE_BYTES:
            raise ApplianceError("the file is damaged")
        try:
            return self._cipher.decrypt(next(self._nonces), self._read(length + TAG_BYTES), self._header)
        except InvalidTag as error:
            raise ApplianceError(failure) from error

    def _read(self, size: int) -> bytes:
        content = self._source.read(size)
        if len(content) < size:
            raise ApplianceError("the file is cut short")
        return content


def signed_by(header: bytes, vault: Vault) -> bool:
    """Whether this site made the backup that starts so. It takes no passphrase. Release 0.1.0 signed none."""
    salt = header[HEADER.size - 16 : HEADER.size]
    return salt == _signed_salt(vault, salt[:RANDOM_SALT_BYTES])


def _signed_salt(vault: Vault, random: bytes) -> bytes:
    return (random + vault.digest("backup", random))[:16]


def _require_small(contents: Contents) -> None:
    if sum(contents.sizes.values()) > MOST_BYTES:
        raise ApplianceError(f"a backup holds at most {MOST_BYTES >> 30} GB")


def _cipher(header: bytes, passphrase: str) -> ChaCha20Poly1305:
    # Keyboards differ in how they encode an accent.
    secret = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return ChaCha20Poly1305(hashlib.scrypt(secret, salt=header, n=2**16, r=8, p=2, maxmem=2**27, dklen=32))


def _nonces() -> Iterator[bytes]:
    """Counting them shows a message that is moved, repeated or left out."""
    return (number.to_bytes(12, "big") for number in count())
