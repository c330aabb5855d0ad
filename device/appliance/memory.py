"""The memory of this process, and of the machine."""

import ctypes
import re
from pathlib import Path

MEMINFO = Path("/proc/meminfo")


def release_freed_memory() -> None:
    """Give the system the gaps in the heap, which the GNU C library would keep for this process."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def available_bytes() -> int | None:
    """What can be used without swapping. None on a system other than Linux."""
    found = MEMINFO.exists() and re.search(r"MemAvailable: *([0-9]+) kB", MEMINFO.read_text())
    return int(found[1]) * 1024 if found else None
