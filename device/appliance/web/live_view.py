"""The camera's picture, shared among all who are watching."""

import threading
import time
from functools import lru_cache
from math import inf

from appliance.app.door_orders import TakePicture
from appliance.app.fleet.orders import TakeDoorPicture
from appliance.app.running_door import Picture
from appliance.domain.errors import Unavailable
from appliance.web.context import client

PICTURE_GAP = 0.2
FRESH_SECONDS = 2.0
MOST_DOORS_WATCHED = 16


class SharedPicture:
    """Each picture costs the vision process an encoding, so all viewers share a few a second.

    Only one request at a time waits for the camera, so a stalled one cannot use up the server's threads.
    """

    def __init__(self, door: str | None) -> None:
        self._request = TakeDoorPicture(door=door) if door else TakePicture()
        self._fetching = threading.Lock()
        self._latest: tuple[float, Picture | None] = -inf, None

    def get(self) -> Picture:
        if time.monotonic() - self._latest[0] > PICTURE_GAP and self._fetching.acquire(blocking=False):
            try:
                picture = client().send(self._request)
                self._latest = time.monotonic(), picture
            finally:
                self._fetching.release()
        taken_at, latest = self._latest
        if latest is None or time.monotonic() - taken_at > FRESH_SECONDS:
            raise Unavailable("waiting for the camera")
        return latest


def next_picture(door: str | None = None) -> Picture:
    """At a head, `door` names one other than its own."""
    return _shared_picture(door).get()


_shared_picture = lru_cache(maxsize=MOST_DOORS_WATCHED)(SharedPicture)
