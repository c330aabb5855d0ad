"""Running networks on several cores: side by side for one face, or as many as the memory has room for."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from appliance.memory import available_bytes

Item = TypeVar("Item")
Result = TypeVar("Result")
DOOR_BYTES = 64 * 2**20  # Left free, for the running door.
MOST_WORKERS = 8  # With more, they only wait for Python's one interpreter.
AHEAD = 4  # Items for each worker, so that none is idle while a result is stored.
NICENESS = 3  # The door gets twice their share of a core.
_SPARE_CORE = ThreadPoolExecutor(1)  # Its thread starts when it is first used.


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """`second` goes to a spare core, if there is one. It should spend its time in a network, which frees Python."""
    if core_count() < 2:
        return first(), second()
    pending = _SPARE_CORE.submit(second)
    return first(), pending.result()


def worker_count(bytes_each: int) -> int:
    cores, room = core_count(), available_bytes()
    fitting = cores if room is None else (room - DOOR_BYTES) // bytes_each
    return max(1, min(cores, fitting, MOST_WORKERS))


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], bytes_each: int
) -> Iterator[tuple[Item, Future[Result]]]:
    """Each item in its order, with the outcome of its work. Only the caller's thread draws on `items`.

    The workers are threads, which share one copy of the networks, and give way to the door.
    """
    workers, begun = worker_count(bytes_each), deque[tuple[Item, Future[Result]]]()
    pool = ThreadPoolExecutor(workers, initializer=os.nice, initargs=(NICENESS,))
    try:
        for item in items:
            begun.append((item, pool.submit(work, item)))
            if len(begun) > AHEAD * workers:
                yield begun.popleft()
        while begun:
            yield begun.popleft()
        pool.shutdown()
    finally:
        pool.shutdown(cancel_futures=True)
