"""The camera's picture, shared among all who are watching."""

import threading
import time
from math import inf

from appliance.app.door_orders import TakePicture
from appliance.app.running_door import Picture
from appliance.domain.errors import Unavailable
from appliance.web.context import client

PICTURE_GAP = 0.2
FRESH_SECONDS = 2.0


class SharedPicture:
    """Each picture costs the vision process an encoding, so all viewers share a few a second.

    Only one request at a time waits for the camera, so a stalled one cannot use up the server's threads.
    """

    def __init__(self) -> None:
        self._fetching = threading.Lock()
        self._latest: tuple[float, Picture | None] = -inf, None

    def get(self) -> Picture:
        if time.monotonic() - self._latest[0] > PICTURE_GAP and self._fetching.acquire(blocking=False):
            try:
                picture = client().send(TakePicture())
                self._latest = time.monotonic(), picture
            finally:
                self._fetching.release()
        taken_at, latest = self._latest
        if latest is None or time.monotonic() - taken_at > FRESH_SECONDS:
            raise Unavailable("waiting for the camera")
        return latest


next_picture = SharedPicture().get
