"""A file that only takes up room, and gives it back to the database when the disk is full."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE_NAME = "reserve"
RESERVE_BYTES = 8 * 2**20
# It is given back a slice at a time, or whatever filled the disk would take it all.
SLICE_BYTES = 256 * 2**10


def draw_on_reserve(home: Path) -> bool:
    """Frees a slice if the disk is full. Gives whether it was."""
    full = False
    with suppress(OSError):
        if full := shutil.disk_usage(home).free < SLICE_BYTES // 2:
            os.truncate(home / RESERVE_NAME, max(0, (home / RESERVE_NAME).stat().st_size - SLICE_BYTES))
    return full


def fill_reserve(home: Path) -> bool:
    """Gives whether it is whole, with room to spare."""
    disk = shutil.disk_usage(home)
    wanted = min(RESERVE_BYTES, disk.total // 8)
    descriptor = os.open(home / RESERVE_NAME, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        missing = max(0, wanted - os.fstat(descriptor).st_size)
        if disk.free < missing + 2 * SLICE_BYTES:
            return False
        if missing:
            os.posix_fallocate(descriptor, 0, wanted)
        return True
    finally:
        os.close(descriptor)
