"""Writing files so that they are private, and whole or absent after a power cut."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def whole_file(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            give_to_owner(Path(name), path.parent)
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    flush(path.parent)


def write_whole(path: Path, content: bytes, mode: int = 0o600) -> None:
    with whole_file(path, mode) as file:
        file.write(content)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def give_to_owner(path: Path, folder: Path) -> None:
    """What root writes into the service's folder must stay readable to the service."""
    owner = folder.stat()
    if os.geteuid() == 0 and path.lstat().st_uid != owner.st_uid:
        os.lchown(path, owner.st_uid, owner.st_gid)


def content_id(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "appliance"
