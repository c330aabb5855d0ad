"""A part that works on a thread of its own until it is closed."""

import threading
from abc import ABC, abstractmethod


class Worker(ABC):
    """A thread that serves one device or job. Starts at once, so a subclass calls this constructor last."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    @abstractmethod
    def _run(self) -> None:
        """Until `_stopping` is set."""
