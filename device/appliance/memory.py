"""The memory of this process, and of the machine."""

import ctypes


def release_freed_memory() -> None:
    """Give the system the gaps in the heap, which the GNU C library would keep for this process."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
