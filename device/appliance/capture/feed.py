"""The newest frame of a recording in play, however slow its reader."""

import threading
from collections.abc import Generator
from contextlib import closing

from appliance.capture.frame import Frame, Source
from appliance.domain.errors import Unavailable

STALL_SECONDS = 5.0


class Feed:
    """Drains a source in a thread, so that frames never queue up."""

    def __init__(self, source: Source) -> None:
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._fault: Exception | None = None
        self._done = False
        threading.Thread(target=self._drain, args=(source,), daemon=True).start()

    def frames(self) -> Generator[Frame, None, None]:
        try:
            while frame := self._next():
                yield frame
        finally:
            self._done = True

    def _next(self) -> Frame | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._newest or self._done, STALL_SECONDS):
                raise Unavailable(f"the recording gave no frame for {STALL_SECONDS:.0f} s")
            frame, self._newest = self._newest, None
        if frame is None and self._fault:
            raise self._fault
        return frame

    def _drain(self, source: Source) -> None:
        try:
            with closing(source.frames()) as frames:
                for frame in frames:
                    with self._changed:
                        self._newest = frame
                        self._changed.notify()
                    if self._done:
                        break
        except Exception as fault:
            self._fault = fault
        with self._changed:
            self._done = True
            self._changed.notify()
