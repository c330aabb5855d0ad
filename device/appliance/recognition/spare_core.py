"""Running two pieces of work side by side, where there is a core for each."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

First = TypeVar("First")
Second = TypeVar("Second")
_SPARE = ThreadPoolExecutor(1, "spare core")  # Its thread starts when it is first used.


def side_by_side(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """`second` goes to the spare core. It should spend its time in a network, which lets other threads run."""
    if len(os.sched_getaffinity(0)) < 2:
        return first(), second()
    pending = _SPARE.submit(second)
    return first(), pending.result()
